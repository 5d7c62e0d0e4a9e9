"""From a folder on the user's disk, or any archive, to the files that the job sees."""

import os
import subprocess
from types import SimpleNamespace
from uuid import uuid4

import pytest
from harness import tar_of, wait_for, zip_of
from lab import files_holding, write_files
from repositories import Site, wheel, wheel_name

LISTING = "find . ! -type d | LC_ALL=C sort"


def run(lab, folder, *arguments, **options):
    done = lab.cli("run", *arguments, cwd=folder, **options)
    assert done.returncode == 0, done.stderr
    return done


def test_a_link_out_of_the_folder_is_kept_with_a_warning(lab, tmp_path):
    write_files(tmp_path, {"data/out/old": "old", "code/x": ""})
    (tmp_path / "code/out").symlink_to(tmp_path / "data/out")
    done = run(lab, tmp_path, "-w", "code", "--", "echo new > out/a")
    assert str(tmp_path / "data/out") in done.stderr
    assert (tmp_path / "data/out/a").read_text() == "new\n"
    packed = run(
        lab, tmp_path, "-w", "code", "--follow-links", "--", "test ! -L out && cat out/old"
    )
    assert packed.stdout == "old"


def test_a_root_that_is_a_link_is_resolved(lab, tmp_path):
    write_files(tmp_path, {"v2/only/file": "two"})
    (tmp_path / "cur").symlink_to("v2")
    assert run(lab, tmp_path, "-w", "cur", "--", "cat only/file").stdout == "two"


def test_the_execute_bit_travels_and_is_part_of_the_package(lab, tmp_path):
    write_files(tmp_path, {"run.sh": "#!/bin/sh\necho ran\n"})
    assert lab.cli("run", "-w", tmp_path, "--", "./run.sh").returncode == 126
    (tmp_path / "run.sh").chmod(0o755)
    assert run(lab, tmp_path, "-w", ".", "--", "./run.sh").stdout == "ran\n"


def test_what_git_ignores_stays_behind_unless_asked_for(lab, tmp_path):
    kept = [".env.example", ".gitignore", "src/p/data/__init__.py"]
    left = [".git/objects/pack", ".venv/pyvenv.cfg", "data/big", "vendor/lib.py"]
    write_files(tmp_path, dict.fromkeys(kept + left, "") | {".gitignore": "data/*\nvendor/\n"})
    os.truncate(tmp_path / ".git/objects/pack", 600 << 20)
    assert run(lab, tmp_path, "-w", ".", "--", LISTING).stdout.split() == [f"./{p}" for p in kept]

    command = ["-w", ".", "--", "python3 -c 'import vendor.lib'"]
    assert "--include 'vendor/'" in lab.cli("run", *command, cwd=tmp_path).stderr
    run(lab, tmp_path, "--include", "vendor/", *command)
    write_files(tmp_path, {".jobsubmitignore": "!vendor/\n"})
    run(lab, tmp_path, *command)
    listed = run(lab, tmp_path, "--dry-run", *command)
    assert "vendor/lib.py" in listed.stdout + listed.stderr


def test_a_file_over_the_limit_is_refused_before_the_upload(cluster, tmp_path):
    cluster.start_server(max_package="1MiB")
    write_files(tmp_path, {"weights.bin": os.urandom(2 << 20), "train.py": ""})
    done = cluster.cli("submit", "-w", tmp_path, "--", "true")
    assert done.returncode == 1
    assert all(part in done.stderr for part in ["1 MiB", "2 MiB", "weights.bin"]), done.stderr


@pytest.mark.parametrize(
    ("entries", "wrapped"),
    [
        ({"proj/a.txt": "a", "__MACOSX/proj/._a.txt": "x"}, True),
        ({"proj\\a.txt": "a"}, True),
        ({"a.txt": "a"}, False),
    ],
)
def test_a_zip_runs_like_a_folder(lab, tmp_path, entries, wrapped):
    write_files(tmp_path, {"code.zip": zip_of(entries)})
    assert run(lab, tmp_path, "-w", "code.zip", "--", LISTING).stdout == "./a.txt\n"
    job = lab.run(LISTING, working_dir=lab.api.upload(zip_of(entries)))
    assert job.output == "./a.txt"
    assert ("only the folder 'proj'" in job.setup) == wrapped


def test_subdir_says_where_the_job_starts(lab):
    files = {"proj/a": "", "proj/app/b": ""}
    assert lab.run("ls", files, subdir=".").output == "proj"
    assert lab.run("ls . ..", files, subdir="proj/app").output.split() == [
        ".:",
        "b",
        "..:",
        "a",
        "app",
    ]
    assert "lies in 'proj'" in lab.run("ls", files, subdir="app").failure["message"]


def test_names_arrive_byte_for_byte_in_the_c_locale(lab, tmp_path):
    write_files(tmp_path, {"données/模型.txt": "x"})
    done = run(lab, tmp_path, "-w", ".", "--", LISTING, env={"LANG": "C"}, encoding="utf-8")
    assert done.stdout == "./données/模型.txt\n"


def test_each_job_gets_the_code_as_it_is_now_in_a_fresh_folder(lab, tmp_path):
    flags = ["--name", "same", "-w", ".", "--"]
    for version in ["one", "two"]:
        write_files(tmp_path, {"a/f": version})
        assert run(lab, tmp_path, *flags, "cat a/f; touch litter").stdout == version
    (tmp_path / "a/f").unlink()
    (tmp_path / "a").rmdir()
    write_files(tmp_path, {"a": "a file"})
    assert run(lab, tmp_path, *flags, "ls; cat a").stdout == "a\na file"


def test_py_modules_are_folders_files_and_wheels(lab, tmp_path):
    built = wheel("built", "1.0", files={"built-1.0.data/purelib/built.py": "N = 3"})
    files = {"pkg/__init__.py": "N = 1", "one.py": "N = 2", wheel_name("built", "1.0"): built}
    write_files(tmp_path, files)
    flags = [word for path in files for word in ["--py-module", path.split("/")[0]]]
    command = "cd /; python3 -c 'import pkg, one, built; print(pkg.N, one.N, built.N)'"
    assert run(lab, tmp_path, *flags, "--", command).stdout == "1 2 3\n"
    assert run(lab, tmp_path, *flags, "-e", "PYTHONPATH=/mine", "--", command).stdout == "1 2 3\n"


def test_the_working_dir_is_importable_from_any_folder(lab):
    assert (
        lab.run("python3 tools/t.py", {"tools/t.py": "import top", "top.py": "print(1)"}).output
        == "1"
    )


def test_variables_are_expanded_only_when_asked(lab):
    variables = {"P": "a$$b", "TAG": "${MODE}-$JOBSUBMIT_ATTEMPT", "MODE": "fast"}
    command = 'echo "$P $TAG"'
    assert (
        lab.run(command, {"x": ""}, env_vars=variables).output == "a$$b ${MODE}-$JOBSUBMIT_ATTEMPT"
    )
    variables["PATH"] = "$PATH:/mine"
    command += '; echo "${PATH##*:}"; jobsubmit --version > /dev/null'
    assert lab.run(command, env_vars=variables, expand_env_vars=True).output == "a$b fast-1\n/mine"


def test_the_path_of_a_requirements_file_starts_where_the_user_stands(lab, index, tmp_path):
    index.publish("alpha", "1.0")
    write_files(tmp_path, {"proj/requirements.txt": f"-i {index.url}\nalpha\n"})
    command = ["--", "python -c 'import alpha'"]
    run(lab, tmp_path, "-w", "proj", "--pip", "proj/requirements.txt", *command)
    refused = lab.cli("submit", "-w", "proj", "--pip", "requirements.txt", *command, cwd=tmp_path)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "requirements.txt" in refused.stderr


def test_a_path_from_another_machine_is_a_warning_at_submit(lab, tmp_path):
    write_files(tmp_path, {"r.txt": "# frozen\ncertifi @ file:///build/certifi/work\n"})
    done = lab.cli("submit", "-w", ".", "--pip", "r.txt", "--", "true", cwd=tmp_path)
    assert "r.txt, line 2: /build/certifi/work" in done.stderr
    assert lab.api.wait(done.stdout.strip())["failure"]["kind"] == "setup"


def test_an_https_url_is_fetched_and_verified(lab, tmp_path):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    subprocess.run(
        ["openssl", *request.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
        + ["-keyout", key, "-out", certificate],
        check=True,
        capture_output=True,
    )
    trust = {"env_vars": {"SSL_CERT_FILE": str(certificate)}}
    with Site("ada:hunter2", (certificate, key)) as site:
        url = f"https://ada:hunter2@{site.address}"
        for content in ["old", "new"]:
            site.files["/main.tgz"] = tar_of({"repo-main/f": content})
            job = lab.run("cat f", working_dir=f"{url}/main.tgz", **trust)
            assert job.output == content
            assert "hunter2" not in job.setup
        assert lab.run_gang("cat f", working_dir=f"{url}/main.tgz", **trust).output == "new"
        site.files["/page"] = b"<html>Sign in</html>"
        for path, settings, cause in [
            ("main.tgz", {}, "certificate"),
            ("missing", trust, "404"),
            ("page", trust, "archive"),
        ]:
            failure = lab.run("true", working_dir=f"{url}/{path}", **settings).failure
            assert cause in failure["message"]
            assert "hunter2" not in str(failure)
        site.files = SimpleNamespace(get=lambda _: tar_of({"f": uuid4().hex}))
        failure = lab.run_gang("true", working_dir=f"{url}/changes", **trust).failure
        assert "(rank 1) got other code" in failure["message"]


def test_a_setup_waits_for_a_server_that_restarts(cluster, index):
    server = cluster.start_server()
    cluster.start_worker()
    index.publish("alpha", "1.0")
    index.open.clear()
    job = server.api.submit("true", runtime_env={"pip": [f"-i {index.url}", "alpha"]})
    index.wait_for_request()
    server.kill()
    index.open.set()
    wait_for(lambda: files_holding(cluster.workers[0].dir, "Waiting for the server"), "its note")
    server.start()
    assert server.api.wait(job)["state"] == "succeeded"
    assert "Waiting for the server" in server.api.logs(job, stream="setup")
