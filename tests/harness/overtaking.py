"""Lets other calls pass one that is about to keep its preview."""

from cloud_pilot.tools.course import Course


def overtake_next_preview(monkeypatch, meanwhile):
    """Gives a list, which gains what `meanwhile` returns."""
    begin, outcomes = Course.begin, []

    def late(*arguments):
        monkeypatch.setattr(Course, "begin", begin)
        outcomes.append(meanwhile())
        return begin(*arguments)

    monkeypatch.setattr(Course, "begin", late)
    return outcomes
