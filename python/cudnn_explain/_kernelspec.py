"""Jupyter's side of `cudnn-explain install-kernel`, which checks the arguments and runs this."""

from __future__ import annotations

import argparse
import sys
import tempfile


def main() -> str | None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--name", required=True)
    parser.add_argument("--display-name", required=True)
    parser.add_argument("--prefix")
    parser.add_argument("--variable", action="append", default=[])
    options = parser.parse_args()
    try:
        from ipykernel import kernelspec
        from jupyter_client.kernelspec import KernelSpecManager
    except ImportError:
        return f"cudnn-explain: {sys.executable} has no ipykernel; run `{sys.executable} -m pip install ipykernel`"
    # Jupyter expands $NAME in the values.
    variables = dict(variable.replace("$", "$$").split("=", 1) for variable in options.variable)
    overrides = {"display_name": options.display_name, "env": variables}
    try:
        with tempfile.TemporaryDirectory() as scratch:
            draft = kernelspec.write_kernel_spec(f"{scratch}/kernel", overrides, ["--ext", "cudnn_explain"])
            installed = KernelSpecManager().install_kernel_spec(
                draft, options.name, user=options.prefix is None, prefix=options.prefix
            )
    except (OSError, ValueError) as error:
        return f"cudnn-explain: can't install the kernel: {error}"
    print(f'Installed the kernel "{options.display_name}" in {installed}')
    return None


if __name__ == "__main__":
    sys.exit(main())
