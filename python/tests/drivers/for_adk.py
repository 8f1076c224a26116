import skillreg
from chat import Chat, call, local

from . import Driver

RENAMED = {"name": "skill_name", "path": "file_path"}


def in_adks_words(step):
    tool, arguments = step
    return tool, {RENAMED.get(key, key): value for key, value in arguments.items()}


class Adk(Driver):
    chat = None

    def start(self, settings, options):
        own = [local(name, "Mine.") for name in options.pop("local_skills", ())]
        toolset = skillreg.Toolset(own, registry=skillreg.Registry(**settings), **options)
        if self.chat:
            self.chat.restart(toolset)
        else:
            self.chat = Chat(toolset)

    def run(self, text):
        calls = [call(tool, **arguments) for tool, arguments in map(in_adks_words, self.steps)]
        self.steps = []
        replies = self.chat.say(text, *calls)
        self.requests += self.chat.model.prompts
        return [{"results": r["result"]} if "result" in r else r for r in replies]
