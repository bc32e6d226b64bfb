def test_only_a_large_upload_asks_s3_before_it_is_sent(on_aws, wire):
    asked = {}

    def note(sent):
        if sent.method == "PUT":
            asked[sent.path.rpartition("/")[2]] = "Expect" in sent.headers

    wire.intercept = note
    for name, data in (("empty", b""), ("small", b"x" * 1000), ("large", b"x" * 2**21)):
        on_aws.blobs.put(name, data)
        assert on_aws.blobs.get(name) == data
    assert asked == {"empty": False, "small": False, "large": True}
