"""Steps that browser tests share."""

from datetime import UTC, datetime

from casenote import Run, RunUsage, Step


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def follow(page, name):
    page.get_by_role("link", name=name).first.click()


def centre(locator):
    locator.scroll_into_view_if_needed()
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def run_of(memory, task, answer):
    """Stores a run that recalled for the task and gave this answer."""
    recall = memory.recall(task)
    shown, steps = tuple(note.id for note in recall.notes), (Step("answer", answer),)
    run = Run(
        recall.id, task, "answered", answer, None, ("look",), steps, shown, (), "m", "m", RunUsage(), datetime.now(UTC)
    )
    memory.add_run(run)
    return run
