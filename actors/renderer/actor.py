"""Knows which earlier turns a client is shown when the session resumes. Clients do the painting."""

from actors.base import Actor
from actors.renderer.recap import Recap


class Renderer(Actor):
    name = "renderer"

    def __init__(self) -> None:
        self.recap = Recap()
