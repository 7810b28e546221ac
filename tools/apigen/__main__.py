"""python -m apigen [INCLUDE_DIR...]: adds the releases in those folders to api.json, then rewrites the table."""

from __future__ import annotations

import argparse
from pathlib import Path

from . import emit, headers
from .api import GENERATED, Api


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("includes", nargs="*", type=Path, help="folders that hold cudnn.h")
    options = parser.parse_args()
    description = GENERATED / "api.json"
    api = Api.load() if description.exists() else Api()
    for include in options.includes:
        headers.merge(api, include)
    description.write_text(api.to_json())
    for name, text in emit.files(Api.load()).items():
        path = GENERATED / name
        if not path.exists() or path.read_text() != text:  # an untouched file is not compiled again
            path.write_text(text)


main()
