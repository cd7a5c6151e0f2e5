"""One function a step: its sentences, equation, control and figures."""
