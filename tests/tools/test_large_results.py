import json
import time

from hypothesis import example, given
from hypothesis import strategies as st

from cloud_pilot import jsontext
from cloud_pilot.tools import large_results
from cloud_pilot.tools.splitting import join, split
from tests.harness.agent import ok, refused

LIST = "return {items: Array.from({length: 2200}, (_, n) => ({n, name: `subscription-${n}`.padEnd(60, '.')})), count: 2200}"

values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**60), 2**60)
    | st.text(max_size=20)
    | st.text(max_size=30).map(lambda t: t * 40),
    lambda inner: st.lists(inner, max_size=12) | st.dictionaries(st.text('aé"', max_size=3), inner, max_size=8),
    max_leaves=40,
)


@given(values)
@example(["\x00" * 2000, [], {"": ["é" * 900, "x" * 470]}, 1])
def test_pages_fit_and_join_to_the_whole(value):
    pages = split({"result": value}, 1000)
    assert all(len(jsontext.encode(page)) <= 1010 for page in pages)
    first, *rest = json.loads(jsontext.dumps(pages))
    whole, cut_at = first
    for page, next_cut in rest:
        join(whole, page, cut_at)
        cut_at = next_cut
    assert whole == {"result": value}


def test_a_list_of_44000_tokens_comes_in_pages_of_whole_items(reader):
    first = reader.query(code=LIST)
    assert first["partial"]["totalBytes"] > 44_000 * 4
    assert first["result"]["count"] == 2200
    assert "page 1 of" in first["warnings"][0]
    assert all(len(item["name"]) == 60 for item in first["result"]["items"])
    assert [item["n"] for item in reader.whole(first)["result"]["items"]] == list(range(2200))


def test_a_70000_character_result_is_valid_json_marked_partial_with_its_size(reader):
    first = reader.query(code="console.log('done'); return '云\"'.repeat(35000)")
    assert first["partial"]["totalBytes"] > 70_000
    assert first["logs"] == ["done"]
    assert reader.whole(first)["result"] == '云"' * 35000


def test_a_handle_works_on_another_process_but_only_for_its_owner(connect):
    first = connect(caller="ana").query(code=LIST)
    assert ok(connect(caller="ana").status(id=first["id"], cursor=first["cursor"]))["items"]
    assert [work["id"] for work in ok(connect(caller="ana").status())["openWork"]] == [first["id"]]
    other = connect(caller="bob")
    assert refused(other.status(id=first["id"])) == "not_found"
    assert ok(other.status())["openWork"] == []


def test_a_wrong_cursor_is_explained(reader):
    handle = reader.query(code=LIST)["id"]
    for cursor in ("0", "999", "-1", "next", "9" * 5000):
        assert refused(reader.status(id=handle, cursor=cursor)) == "invalid_input"


def test_a_result_expires_and_its_file_is_removed(connect, home, monkeypatch):
    monkeypatch.setattr(large_results, "KEEP_SECONDS", 0.2)
    handle = connect().query(code=LIST)["id"]
    time.sleep(1.3)
    later = connect()
    assert refused(later.status(id=handle)) == "not_found"
    later.query(code=LIST)
    assert not any(handle in path.name for path in (home / "blobs").rglob("*"))


def test_if_the_rest_cannot_be_stored_the_result_says_so(reader, home):
    (home / "blobs").write_text("in the way")
    first = reader.query(code=LIST)
    assert first["result"]["items"]
    assert "cursor" not in first
    assert "could not be kept" in first["warnings"][0]


def test_a_result_with_giant_keys_or_nesting_stays_under_the_cap(reader):
    for code in (
        "return {['k'.repeat(9000)]: 'v'.repeat(90000)}",
        "return {['k'.repeat(90000)]: 1}",
        "let v = 'v'.repeat(90000); for (let n = 0; n < 90; n++) v = {['k'.repeat(90)]: v}; return v",
    ):
        result = reader.query(code=code)
        assert "partial" in result or refused(result) == "limit_exceeded"
