"""Small archives from {name: text or bytes}."""

import io
import tarfile
import zipfile


def tar_of(files, compression="gz"):
    """A script is executable, unless its content comes as a pair with another mode."""
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode=f"w:{compression}") as archive:
        for name, content in files.items():
            content, mode = content if isinstance(content, tuple) else (content, None)
            data = content.encode() if isinstance(content, str) else content
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            entry.mode = mode or (0o755 if data.startswith(b"#!") else 0o644)
            archive.addfile(entry, io.BytesIO(data))
    return out.getvalue()


def zip_of(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()
