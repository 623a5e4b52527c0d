"""Conversations and tours on their way out of Sayso, and in."""

from collections.abc import Sequence
from dataclasses import dataclass

from agent.core import events as ev
from agent.core.errors import SaysoError
from agent.core.fold import fold
from agent.core.request import new_id
from agent.runtime.recording import Recording
from agent.service.branches import Branches
from agent.service.caller import Caller
from agent.service.chat import Chat
from agent.store.event_log import Conflict, Origin
from agent.views.bundle import Bundle, TourInfo, read_bundle, write_bundle
from agent.views.exports import FORMATS, export


@dataclass(frozen=True)
class Arrival:
    """What an imported file turned out to be."""

    conversations: tuple[str, ...] = ()
    tour: str | None = None


@dataclass(frozen=True)
class Transfer:
    caller: Caller

    def export(self, conversation: str, form: str, mask: Sequence[str] = ()) -> str:
        """`mask` lists further values to hide. JSON is lossless, so it takes none."""
        if form not in FORMATS:
            raise SaysoError(f"There is no format {form}. Choose from: {', '.join(FORMATS)}.")
        chat = Chat(self.caller, conversation)
        state = chat.state()
        if not state.seq:
            raise SaysoError(f"There is no conversation {conversation}. List them with: sayso list")
        if form == "json":
            if mask:
                raise SaysoError("Masking would break the JSON's hash chain. Export html or csv.")
            return write_bundle({conversation: chat.rows()})
        if state.imported:  # as the file had it, without the closing events that are not saved yet
            state = fold(chat.rows())
        return export(form, conversation, state, self.caller.engine.redact.also(mask))

    def import_text(self, text: str, name: str) -> Arrival:
        """Verify a file and store it. Nothing in it is run, or scheduled."""
        owner = self.caller.require("member", "import files").name
        bundle = read_bundle(text, name)
        if bundle.tour:
            return Arrival(tour=self.caller.engine.tours.add(owner, text, bundle))
        return Arrival(self._store(bundle, owner))

    def tours(self) -> dict[str, TourInfo]:
        return self.caller.engine.tours.offered(self.caller.person.name)

    def is_own_tour(self, tour: str) -> bool:
        return not self.caller.engine.tours.is_shipped(tour)

    def tour_file(self, tour: str) -> str:
        self._info(tour)
        return self.caller.engine.tours.text(tour)

    def remove_tour(self, tour: str) -> None:
        self.caller.engine.tours.remove(self.caller.person.name, tour)

    def save_tour(self, conversation: str, info: TourInfo) -> str:
        """Make a tour of a conversation with its branches."""
        owner = self.caller.author_of(conversation).name
        chat = Chat(self.caller, conversation)
        family = [conversation, *(header.id for header in Branches(chat).family())]
        states = [Chat(self.caller, each).state() for each in family]
        replies = [r.reply.event for s in states for t in s.turns for r in t.rounds if r.reply]
        if not replies:
            raise SaysoError("A tour needs at least one reply. Chat first, then save it.")
        if not info.title.strip():
            raise SaysoError("The tour has no title. Type one.")
        if any(reply.voice == "scripted" for reply in replies):
            info = info.model_copy(update={"voice": "scripted"})
        text = write_bundle({each: Chat(self.caller, each).rows() for each in family}, info)
        return self.caller.engine.tours.add(owner, text, read_bundle(text, "The tour"))

    def start_tour(self, tour: str) -> Chat:
        """Open a tour, with its first message already sent."""
        chat = Chat(self.caller, new_id(12))
        by = self.caller.author_of(chat.id).name
        started = ev.TourStarted(tour=tour, title=f"Tour: {self._info(tour).title}")
        self.caller.engine.runner.submit(chat.id, lambda state: [started], Origin(by))
        self.follow_cue(chat, 0)
        return chat

    def recording(self, chat: Chat) -> Recording | None:
        state = chat.state()
        return self.caller.engine.recording_of(state) if state.tour else None

    def follow_cue(self, chat: Chat, index: int) -> None:
        """Send one of the messages that the recording goes on with."""
        recording = self.recording(chat)
        cues = recording.cues(chat.state()) if recording else []
        if not 0 <= index < len(cues):
            raise SaysoError("The tour has moved on from there.")
        chat.send(cues[index].text, **cues[index].settings.model_dump())

    def _info(self, tour: str) -> TourInfo:
        if info := self.tours().get(tour):
            return info
        raise SaysoError("There is no such tour. Pick one on the first screen.")

    def _store(self, bundle: Bundle, owner: str) -> tuple[str, ...]:
        engine = self.caller.engine
        ids, new = [], []
        for each in bundle.conversations:
            header = engine.directory.header(each.id)
            same = header and header.head == each.state.head and header.owner == owner
            ids.append(new_id(12) if header and not same else each.id)
            if not same:
                new.append(
                    (ids[-1], each.written, each.state, Origin(owner, ids[0], imported=True))
                )
        try:
            engine.ledger.log.create_all(new)
        except Conflict:
            raise SaysoError("The same file is being imported elsewhere. Try again.") from None
        return tuple(ids)
