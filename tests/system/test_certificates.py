"""The manual's steps for workers on other machines, and `systemctl reload`."""

import ssl

import pytest
from guest import wait_for

ISSUE = """
cd /etc/jobsubmit
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365 -subj /CN=$RANDOM \\
    -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem
chown jobsubmit key.pem
cat cert.pem >>ca.pem
cat cert.pem
"""
SERVE_OTHERS = """
cd /etc/jobsubmit
sed -i 's/^listen:.*/listen: 0.0.0.0:8642/; s/^# tls-/tls-/' server.yaml
sed -i 's/^server: http:/server: https:/; s/^# ca-file/ca-file/' worker.yaml
systemctl restart jobsubmit-server jobsubmit-worker
jobsubmit login --ca-file $PWD/ca.pem --token-file /var/lib/jobsubmit-server/token \\
    https://127.0.0.1:8642
"""


@pytest.fixture
def configuration_restored(machine):
    yield
    machine.shell(
        """cp /usr/share/jobsubmit/config/*.yaml /etc/jobsubmit
        systemctl restart jobsubmit-server jobsubmit-worker
        jobsubmit login --token-file /var/lib/jobsubmit-server/token http://127.0.0.1:8642"""
    )


def test_a_reload_reads_the_certificate_and_the_token_again(machine, configuration_restored):
    (old,) = [it for it in machine.api.get("/tokens").json["tokens"] if it["role"] == "worker"]
    first = machine.shell(ISSUE)
    machine.shell(SERVE_OTHERS)
    assert machine.shell("jobsubmit run -- echo before") == "before"
    pids = [machine.property(unit, "MainPID") for unit in ("server", "worker")]

    def served():
        return ssl.get_server_certificate(("127.0.0.1", machine.guest.port)).strip()

    assert served() == first
    second = machine.shell(ISSUE)
    machine.shell("systemctl reload jobsubmit-server")
    wait_for(lambda: served() == second, "the new certificate")

    machine.shell(
        f"""jobsubmit token create --role worker --owner gpu-1 >/etc/jobsubmit/worker.token
        systemctl reload jobsubmit-worker
        jobsubmit token revoke {old["id"]}"""
    )
    assert machine.shell("jobsubmit run --queue-timeout 5m -- echo after") == "after"
    assert [machine.property(unit, "MainPID") for unit in ("server", "worker")] == pids
