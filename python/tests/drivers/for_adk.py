import skillreg
from chat import Chat, call, local

from . import Driver

RENAMED = {"name": "skill_name", "path": "file_path"}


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
        calls = [
            call(tool, **{RENAMED.get(key, key): value for key, value in arguments.items()})
            for tool, arguments in self.steps
        ]
        self.steps = []
        replies = self.chat.say(text, *calls)
        self.requests += self.chat.model.prompts
        return [{"results": r["result"]} if "result" in r else r for r in replies]
