"""Lets other calls pass one that is about to take a step."""

from cloud_pilot.tools.course import Course


def overtake_next(monkeypatch, owner, name, meanwhile):
    """Gives a list, which gains what `meanwhile` returns."""
    step, outcomes = getattr(owner, name), []

    def late(*arguments, **options):
        monkeypatch.setattr(owner, name, step)
        outcomes.append(meanwhile())
        return step(*arguments, **options)

    monkeypatch.setattr(owner, name, late)
    return outcomes


def overtake_next_preview(monkeypatch, meanwhile):
    return overtake_next(monkeypatch, Course, "begin", meanwhile)
