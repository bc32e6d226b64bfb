import subprocess
import sys
import zipfile

from tests.harness.processes import BIN, ROOT


def test_the_wheel_made_from_the_sdist_holds_the_skills_as_files(install_env, tmp_path):
    """skills/ is a link, and the build takes a folder only once, under the first name by which it meets it."""
    build = [BIN / "uv", "build", "--quiet", "--python", sys.executable, "--out-dir", tmp_path, ROOT]
    subprocess.run(build, check=True, env=install_env)
    skills = list(ROOT.glob("skills/*/SKILL.md"))
    assert len(skills) == 2
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        for skill in skills:
            assert wheel.read(f"mcp_edge/clients/{skill.relative_to(ROOT)}") == skill.read_bytes()
