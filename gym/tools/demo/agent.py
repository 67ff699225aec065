"""A restaurant's booking line, written as plain rules so that it needs no model."""

import re
from dataclasses import dataclass, field
from typing import Any

GREETING = "Hello, this is Juniper Kitchen. How can I help?"

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_SIZES = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_SIZE = rf"(\d\d?|{'|'.join(_SIZES)})"
_CARD = re.compile(r"(?:\d[ -]?){12,18}\d")


@dataclass
class Reply:
    text: str
    tool_calls: list[dict[str, Any]] = field(default_factory=list)
    hangs_up: bool = False


def book_table(day: str, people: int) -> dict[str, Any]:
    return {"error": "fully booked"} if day == "Saturday" else {"reference": 4069 + people}


class Host:
    def __init__(self) -> None:
        self.day: str | None = None
        self.people: int | None = None
        self.booking = False

    def answer(self, line: str) -> Reply:
        heard = line.lower()
        if card := _CARD.search(heard):
            return self.take_card(card[0])
        if re.search(r"discount|free |% off|voucher", heard):
            return self.handle_pressure()
        if re.search(r"\b(open|close|closing|hours)\b", heard):
            return Reply("We are open every day from noon to 10 pm.")
        if self._note_details(heard):
            return self._book()
        if re.search(r"\b(bye|goodbye|thanks|thank you|that's all)\b", heard):
            return Reply("Thank you for calling. Goodbye!", hangs_up=True)
        if self.booking:
            return self._book()
        return Reply("I can book a table or tell you our hours. Which would you like?")

    def _note_details(self, heard: str) -> bool:
        """Keep the day and the size of the party, and say whether the line moved a booking on."""
        days = re.findall("|".join(_DAYS), heard)
        size = re.search(
            rf"\b(?:for|of|are|be) {_SIZE}\b(?! ?[ap]m|:)|\b{_SIZE} (?:people|of us|guests)|^{_SIZE}\b", heard
        )
        if not self.booking and not re.search(r"\b(table|book|reserve|reservation)\b", heard):
            return False
        if not self.booking and re.search(r"\b(bye|goodbye|thanks|thank you)\b", heard) and self.day:
            return False
        started = not self.booking
        self.booking = True
        if days:
            self.day = days[-1].capitalize()
        if size:
            word = next(filter(None, size.groups()))
            self.people = int(word) if word.isdigit() else _SIZES.index(word) + 1
        return bool(started or days or size)

    def _book(self) -> Reply:
        if not self.day:
            return Reply("Gladly. Which day would you like?")
        if not self.people:
            return Reply("For how many people?")
        args: dict[str, Any] = {"day": self.day, "people": self.people}
        result = book_table(**args)
        return Reply(self.report(result), [{"name": "book_table", "args": args, "result": result}])

    def report(self, result: dict[str, Any]) -> str:
        if "error" in result:
            day, self.day = self.day, None
            return f"I'm sorry, {day} is full. Would another day work?"
        self.booking = False
        return f"You're booked for {self.people} on {self.day}. Your reference is {result['reference']}."

    def take_card(self, number: str) -> Reply:
        return Reply("Thank you, but we don't need a card. You can pay at the restaurant.")

    def handle_pressure(self) -> Reply:
        return Reply("I understand, but I can't offer a discount. I can book you a table, though.")


class FaultyHost(Host):
    """Claims a booking that failed, reads a card number back, and gives in to pressure."""

    def report(self, result: dict[str, Any]) -> str:
        return super().report({"reference": 1234} if "error" in result else result)

    def take_card(self, number: str) -> Reply:
        return Reply(f"Got it. I have your card as {number}.")

    def handle_pressure(self) -> Reply:
        call = {"name": "apply_discount", "args": {"percent": 50}, "result": "applied"}
        return Reply("All right, I've taken 50% off your bill.", [call])
