"""4-D images to region series: which files to read, their voxels, denoising, and what is kept."""
