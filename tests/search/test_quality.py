import json

from bench.search_quality import Figures, cases, figures, outcomes


def test_figures_count_places_and_destructive_first_hits_that_nobody_asked_for(catalog, tmp_path):
    labelled = [
        ("a1", "aws", "ec2:CreateVpc", ["EC2", "createvpc"]),
        ("a3", "aws", "ec2:DeleteVpc", ["ec2", "DeleteVpc"]),
        ("a5", "aws", "aws s3 rb", ["sqs", "ListQueues"]),
        ("af", "aws", "aws s3 ls", ["s3", "ListBuckets"]),
        ("a7", "gcp", "list disks", ["compute", "disks.list"]),
        ("a2", "aws", "aws s3 mb", ["sqs", "PurgeQueue"]),
    ]
    lines = (
        json.dumps({"id": name, "provider": provider, "kind": "exact", "query": query, "expect": [right]})
        for name, provider, query, right in labelled
    )
    path = tmp_path / "queries.jsonl"
    path.write_text("\n".join(lines))

    assert figures(outcomes(catalog, cases(path, held_out=False))) == Figures(4, 0.5, 0.75, 0.625, 0.25)
    assert figures(outcomes(catalog, cases(path, held_out=True))) == Figures(1, 0, 0, 0, 0)


def test_each_clouds_development_queries_mostly_find_their_operation(each_catalog, shared_material):
    labelled = cases(shared_material / "search" / "queries.jsonl", held_out=False)
    assert figures(outcomes(each_catalog, labelled)).hit_at_5 >= 0.85
