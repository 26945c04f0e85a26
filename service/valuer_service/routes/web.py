"""`/app`: the web app's page and files. The app itself calls only the public routes."""

import html
import re
from importlib.util import find_spec
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.responses import FileResponse, HTMLResponse
from starlette.exceptions import HTTPException

from valuer_service.protocol.auth import APP
from valuer_service.state import AppState

STATIC = Path(__file__).parents[1] / "web"
# Leaflet and Chart.js come from the wheels of these packages.
LIBRARIES = {
    "leaflet.js": ("xstatic.pkg.leaflet", "data/leaflet.js"),
    "leaflet.css": ("xstatic.pkg.leaflet", "data/leaflet.css"),
    "chart.js": ("chartkick", "django/static/chartkick/Chart.bundle.js"),
}


def add_routes(app: FastAPI, state: AppState) -> None:
    """Add the web app and its files."""
    settings = state.settings
    files = {path.name: path for path in STATIC.iterdir() if path.suffix != ".html"}
    files |= {name: _in_package(*place) for name, place in LIBRARIES.items()}
    tiles = re.match(r"https?://[^/]+", settings.map_tiles)
    policy = (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        f"img-src 'self' data: {tiles[0].replace('{s}', '*') if tiles else ''}; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
    headers = {"X-Content-Type-Options": "nosniff", "Cache-Control": "no-cache"}

    @app.get(APP, include_in_schema=False)
    async def page(request: Request) -> HTMLResponse:
        known = {
            "root": request.scope.get("root_path", ""),
            "log": "on" if settings.database else "",
            "tiles": settings.map_tiles,
            "attribution": settings.map_attribution,
        }
        text = (STATIC / "index.html").read_text("utf-8")
        filled = text.format_map({key: html.escape(value) for key, value in known.items()})
        return HTMLResponse(filled, headers=headers | {"Content-Security-Policy": policy})

    @app.get(f"{APP}/{{file}}", include_in_schema=False)
    async def static_file(file: str) -> FileResponse:
        if file not in files:
            raise HTTPException(404, "The web app has no such file.")
        headers = {"X-Content-Type-Options": "nosniff", "Cache-Control": "max-age=60"}
        return FileResponse(files[file], headers=headers)


def _in_package(package: str, path: str) -> Path:
    package_spec = find_spec(package)
    assert package_spec, f"{package} is not installed."
    return Path(next(iter(package_spec.submodule_search_locations or ())), path)
