"""The built-in tools by name."""

from typing import Any

from actors.tools.base import Tool
from actors.tools.bash_exec import BashExec
from actors.tools.bash_jobs import BashJobKill, BashJobList, BashJobWait
from actors.tools.edit_file import EditFile
from actors.tools.http_request import HttpRequest
from actors.tools.instruct import Instruct
from actors.tools.list_files import ListFiles
from actors.tools.load_skill import LoadSkill
from actors.tools.memory_tools import MemoryDelete, MemoryList, MemorySave, MemorySearch
from actors.tools.read_file import ReadFile
from actors.tools.recall import Recall
from actors.tools.search_local import SearchLocal
from actors.tools.sql_query import SqlQuery
from actors.tools.task import Task
from actors.tools.todo_write import TodoWrite
from actors.tools.web_scraper import WebScraper
from actors.tools.web_search import WebSearch
from actors.tools.wolfram_alpha import WolframAlpha
from actors.tools.write_file import WriteFile

BUILT_IN: tuple[Tool[Any], ...] = (
    BashExec(),
    BashJobList(),
    BashJobWait(),
    BashJobKill(),
    ReadFile(),
    WriteFile(),
    EditFile(),
    ListFiles(),
    SearchLocal(),
    Recall(),
    Instruct(),
    LoadSkill(),
    Task(),
    TodoWrite(),
    WebSearch(),
    WebScraper(),
    HttpRequest(),
    SqlQuery(),
    WolframAlpha(),
    MemorySave(),
    MemorySearch(),
    MemoryList(),
    MemoryDelete(),
)
TOOLS: dict[str, Tool[Any]] = {tool.name: tool for tool in BUILT_IN}
