"""Start the dashboard's server."""

import os
import socket
from pathlib import Path

from fusionlib.dashboard.state.policy import CLASSROOM_VARIABLE, UPLOADS_VARIABLE
from fusionlib.errors import InputError

CLASSROOM_UPLOAD_MB = 200


def app_folder() -> Path:
    """The folder of app.py: inside the package when installed from a wheel, or else the checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "_app" if (package / "_app/app.py").exists() else package.parent


def serve(port: int = 8501, host: str | None = None, uploads: bool = False) -> None:
    """Serve until interrupted: to this machine alone or, given a `host` address, to a class.

    A class cannot read the server's disk, its jobs are capped, and it can upload only if `uploads` is set.
    """
    address = host or "127.0.0.1"
    _check_free(address, port)
    os.environ[CLASSROOM_VARIABLE] = str(int(bool(host)))
    os.environ[UPLOADS_VARIABLE] = str(int(uploads))
    options = [f"--server.port={port}", f"--server.address={address}"]
    if host:
        options += ["--server.allowedHosts=*", "--server.headless=true"]
        options += [f"--server.maxUploadSize={CLASSROOM_UPLOAD_MB}"]
    shown = socket.gethostname() if address in ("0.0.0.0", "::") else address
    print(f"fusionlib is at http://{shown}:{port} (Ctrl-C stops it)", flush=True)

    from streamlit import net_util
    from streamlit.web import cli

    from fusionlib.dashboard.state.compiling import warm_up

    # Streamlit asks an outside service for this machine's address whenever another site's page connects,
    # and has no option against it.
    net_util.get_external_ip = net_util.get_internal_ip = lambda: None  # type: ignore[assignment]
    warm_up()
    cli.main(["run", str(app_folder() / "app.py"), *options], standalone_mode=False)


def _check_free(address: str, port: int) -> None:
    try:
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        socket.create_server((address, port), family=family).close()
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on {address}, port {port}; try another --port. {error}") from error
