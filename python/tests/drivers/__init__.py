"""One conversation in each framework, with its real runner and a scripted model."""

import json


class Driver:
    """A subclass has start, which makes a new agent, and run, which runs one turn.

    Its model calls `answer` with each request. The conversation outlives `start`, as a
    stored one outlives a process.
    """

    # False where the model's provider holds the history, so that it cannot be changed.
    edits_history = True

    def __init__(self, settings, **options):
        self.requests = []
        self.calls = 0
        self.restart(settings, **options)

    def restart(self, settings, **options):
        self.start(settings, {"suggest_timeout": 60, **options})

    def say(self, text, *steps):
        """Runs a turn in which the model makes the given calls, and returns their replies."""
        self.steps = list(steps)
        replies = self.run(text)
        assert not self.steps
        return [json.loads(reply) if isinstance(reply, str) else reply for reply in replies]

    def answer(self, request):
        """Returns the model's next call, as its ID, tool and arguments, or None to end the turn."""
        self.requests.append(json.dumps(request, default=str, ensure_ascii=False))
        self.calls += 1
        return (f"call-{self.calls}", *self.steps.pop(0)) if self.steps else None

    @property
    def prompt(self):
        """All that the model was shown in its last request."""
        return self.requests[-1]


def search(query):
    return "search_skills", {"query": query}


def load(name, **more):
    return "load_skill", {"name": name, **more}


def read(name, path, **more):
    return "load_skill_resource", {"name": name, "path": path, **more}
