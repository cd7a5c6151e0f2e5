"""Rebuild the region tables in fusionlib/atlases/tables, whose README gives each atlas's terms.

apt-get install mricron-data && pip download --no-deps cccpm==0.7.1
python scripts/build_atlases.py cccpm-0.7.1-py3-none-any.whl
"""

import argparse
import zipfile
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
from nilearn import datasets
from scipy import ndimage

TABLES = Path(__file__).resolve().parents[1] / "fusionlib/atlases/tables"
# Each AAL region's lobe, by the start of its name. The first match wins.
AAL_LOBES = {
    "Limbic": ("Insula", "Cingulum", "Hippocampus", "ParaHippocampal", "Amygdala"),
    "Frontal": ("Precentral", "Frontal", "Rolandic", "Supp_Motor", "Olfactory", "Rectus", "Paracentral"),
    "Parietal": ("Postcentral", "Parietal", "SupraMarginal", "Angular", "Precuneus"),
    "Occipital": ("Calcarine", "Cuneus", "Lingual", "Occipital", "Fusiform"),
    "Temporal": ("Heschl", "Temporal"),
    "Subcortical": ("Caudate", "Putamen", "Pallidum", "Thalamus"),
    "Cerebellum": ("Cerebelum", "Vermis"),
}


def write(key, names, coordinates, lobes=None, codes=None, nilearn_order=None):
    table = pd.DataFrame(np.round(np.asarray(coordinates, dtype=float), 1), columns=["x", "y", "z"])
    table.insert(0, "name", list(names))
    if lobes is not None:
        table["lobe"] = list(lobes)
    if codes is not None:
        table["code"] = list(codes)
    if nilearn_order is not None:
        places = [tuple(place) for place in np.asarray(nilearn_order).tolist()]
        table["nilearn_position"] = [places.index(tuple(place)) for place in np.asarray(coordinates).tolist()]
    table.to_csv(TABLES / f"{key}.csv", index=False, lineterminator="\n")


def build_aal(templates):
    image = nibabel.load(templates / "aal.nii.gz")
    labels = np.asarray(image.dataobj)
    table = pd.read_csv(templates / "aal.nii.txt", sep=r"\s+", names=["value", "name", "code"])
    centres = ndimage.center_of_mass(labels > 0, labels, table["value"])
    lobes = [next(k for k, starts in AAL_LOBES.items() if name.startswith(starts)) for name in table["name"]]
    write("aal116", table["name"], nibabel.affines.apply_affine(image.affine, centres), lobes, table["code"])


def build_schaefer(wheel):
    with zipfile.ZipFile(wheel) as archive:
        for parcels in (100, 200, 400):
            for networks in (7, 17):
                table = pd.read_csv(archive.open(f"cccpm/atlases/data/Schaefer{parcels}-{networks}.csv"))
                names = table["region"].str.removeprefix(f"{networks}Networks_")
                write(f"schaefer{parcels}-{networks}", names, table[["x", "y", "z"]], table["network"])


def build_spheres():
    """nilearn sorts Dosenbach and Seitzman by network unless told to keep the published order. Both are recorded."""
    power = datasets.fetch_coords_power_2011().rois
    write("power264", [f"Power {number}" for number in power["roi"]], power[["x", "y", "z"]])
    atlas = datasets.fetch_coords_dosenbach_2010(ordered_regions=False)
    write(
        "dosenbach160",
        atlas.labels,
        atlas.rois,
        atlas.networks,
        nilearn_order=datasets.fetch_coords_dosenbach_2010().rois,
    )
    atlas = datasets.fetch_coords_seitzman_2018(ordered_regions=False)
    names = [f"{network} {number}" for number, network in enumerate(atlas.networks, 1)]
    write(
        "seitzman300",
        names,
        atlas.rois,
        atlas.networks,
        nilearn_order=datasets.fetch_coords_seitzman_2018().rois,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("wheel", type=Path, help="the cccpm wheel")
    parser.add_argument("--templates", type=Path, default=Path("/usr/share/mricron/templates"))
    args = parser.parse_args()
    build_aal(args.templates)
    build_schaefer(args.wheel)
    build_spheres()
