import os

from mcp_edge.project import markers


def marked(servers):
    return {name for name, server in servers.items() if server.markers}


def test_real_layouts_are_recognised_and_look_alikes_are_not(look):
    cases = [
        ({"README.md": ""}, ""),
        ({"terraform/": ""}, "aws"),
        ({"main.tf": ""}, "aws"),
        ({"terraform/main.tf": 'provider "azurerm" {}', "terraform/variables.tf": ""}, "azure"),
        ({"infra/prod/db.tf": b'\xef\xbb\xbfresource "google_sql_database" "a" {\r\n}'}, "gcp"),
        (
            {"a/b/c/versions.tf": 'x = {\n  source = "aliyun/alicloud"\n}\ndata "huaweicloud_vpc" "a" {}'},
            "alibaba huawei",
        ),
        ({"dns.tf": '# provider "aws" {}\nresource "cloudflare_record" "a" {}'}, ""),
        ({"main.tofu": 'resource "aws_vpc" "a" {}\nresource "helm_release" "b" {}'}, "aws kubernetes"),
        ({"services/api/template.yaml": "Transform: AWS::Serverless-2016-10-31"}, "aws"),
        ({"services/api/template.yaml": "kind: Template"}, ""),
        ({"template.yaml": ""}, "aws"),
        ({"charts/": "", "azure/": ""}, "kubernetes azure"),
        ({"deploy/envs/prod/aws/": "", ".infra/kubernetes/": ""}, "aws kubernetes"),
        ({"src/components/charts/Bar.tsx": "", "src/aws/client.py": ""}, ""),
        ({"apps/web/chart/CHART.YAML": "", "x/Main.Bicep": ""}, "kubernetes azure"),
        ({".gitlab-ci.yml": "", ".azuredevops/": ""}, "gitlab azure_devops"),
        ({"node_modules/a/serverless.yml": "", "vendor/k8s/": "", ".terraform/modules/a/main.tf": ""}, ""),
    ]
    for files, expected in cases:
        found, servers = look(files)
        assert (marked(servers), found.warnings) == (set(expected.split()), ()), files


def test_links_and_pipes_are_neither_followed_nor_waited_for(look, folder):
    project, outside = folder({"a.tf": 'provider "google" {}'}), folder({"k8s/": "", "b.tf": 'provider "azurerm" {}'})
    (project / "infra").symlink_to(outside)
    (project / "loop").symlink_to(project)
    (project / "b.tf").symlink_to(outside / "b.tf")
    os.mkfifo(project / "main.tf")
    assert marked(look(project)[1]) == {"gcp"}


def test_a_scan_that_stops_early_says_so_and_has_seen_the_infrastructure(look, monkeypatch):
    files = {f"app{n}/{name}": "" for n in range(30) for name in ("a.tf", "b.py")}
    files["ops/x/y/z/providers.tf"] = 'provider "google" {}'
    for limit, warning in (
        ("MOST_FOLDERS", "stopped early"),
        ("MOST_ENTRIES", "stopped early"),
        ("MOST_FILES_READ", "Only 10 of 31"),
    ):
        with monkeypatch.context() as patch:
            patch.setattr(markers, limit, 40 if limit == "MOST_ENTRIES" else 10)
            found, servers = look(files)
        assert warning in found.warnings[0]
        assert marked(servers) == {"gcp"}
