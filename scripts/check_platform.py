"""Say why the pinned PyTorch cannot be installed here, before pip fails at length.

The limits are those of the wheels of the release in requirements.txt. Old Pythons must parse this.
"""

from __future__ import annotations

import platform
import sys

MIN_PYTHON, MAX_PYTHON = (3, 11), (3, 14)
MIN_MACOS = (14,)
MIN_GLIBC = (2, 28)
_DOCKER = "Run groupcap with Docker Compose instead (docs/guides/lab.md), or on another machine."


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in version.split(".")[:2] if part.isdigit())


def problem() -> str | None:
    system, machine, version = platform.system(), platform.machine(), platform.python_version()
    if system == "Darwin":
        if machine != "arm64":
            return (
                f"PyTorch is no longer built for Intel Macs. {_DOCKER} "
                "On Apple silicon, use a Python that is built for it, and not one under Rosetta."
            )
        if _numbers(platform.mac_ver()[0]) < MIN_MACOS:
            return (
                f"PyTorch needs macOS 14 or later, and this is {platform.mac_ver()[0]}. {_DOCKER}"
            )
    elif system != "Linux" or machine not in ("x86_64", "aarch64"):
        return (
            f"groupcap runs on 64-bit Linux and on macOS, and this is {system} {machine}. {_DOCKER}"
        )
    elif platform.libc_ver()[0] != "glibc" or _numbers(platform.libc_ver()[1]) < MIN_GLIBC:
        return f"PyTorch needs a Linux with glibc 2.28 or later. {_DOCKER}"
    if not MIN_PYTHON <= _numbers(version) <= MAX_PYTHON:
        return (
            f"groupcap needs Python 3.11 to 3.14, and this is {version}. Install one of those, "
            "delete any .venv folder, and name it: make run PYTHON=python3.13"
        )
    return None


if __name__ == "__main__":
    sys.exit(problem())
