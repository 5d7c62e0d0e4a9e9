"""Self-signed certificates for 127.0.0.1."""

import subprocess
import time

DAY = 24 * 3600
# Only `openssl ca` takes dates to the second.
AUTHORITY = """
[ca]
default_ca = own
[own]
database = index
serial = serial
new_certs_dir = .
default_md = sha256
copy_extensions = copy
policy = names
[names]
commonName = supplied
"""


def make_certificate(folder, name="test", starts=-DAY, ends=90 * DAY):
    """Gives the certificate's file and the key's. The times are seconds from now."""
    own = folder / f"certificate-{name}"
    own.mkdir()
    (own / "ca.conf").write_text(AUTHORITY)
    (own / "index").touch()
    start, end = (
        time.strftime("%Y%m%d%H%M%SZ", time.gmtime(time.time() + at)) for at in (starts, ends)
    )
    for command in [
        "req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out request "
        f"-subj /CN={name} -addext subjectAltName=IP:127.0.0.1",
        "ca -batch -notext -config ca.conf -selfsign -create_serial -keyfile key.pem -in request "
        f"-startdate {start} -enddate {end} -out cert.pem",
    ]:
        subprocess.run(["openssl", *command.split()], cwd=own, check=True, capture_output=True)
    return own / "cert.pem", own / "key.pem"
