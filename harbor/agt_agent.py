"""Lets Harbor run agt on a task. docs/terminal-bench.md has the command."""

import json
import shlex
import shutil
import subprocess
from pathlib import Path

from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.installed.base import BaseInstalledAgent

PACKAGE = Path(__file__).resolve().parent.parent
PLACE = "/opt/agt"
AGT = f"AGT_HOME=/tmp/agt {PLACE}/node {PLACE}/dist/agt.js"
KEY_VARIABLES = {"google": ["GEMINI_API_KEY"], "llm": ["LLM_API_KEY", "LLM_BASE_URL", "LLM_MODEL"]}


class Agt(BaseInstalledAgent):
    capabilities = AgentCapabilities(atif=True, skills=True, mcp_servers=True)

    @staticmethod
    def name() -> str:
        return "agt"

    def get_version_command(self) -> str:
        return f"{AGT} --version"

    async def install(self, environment) -> None:
        """Uploads this installation and its Node, so that a task needs no network for them."""
        listing = ["npm", "ls", "--omit=dev", "--all", "--parseable"]
        modules = subprocess.run(listing, cwd=PACKAGE, capture_output=True, text=True).stdout.splitlines()[1:]
        paths = ["package.json", "dist", *(str(Path(each).relative_to(PACKAGE)) for each in modules)]
        archive = self.logs_dir / "agt.tar"
        subprocess.run(["tar", "-C", PACKAGE, "-cf", archive, *paths], check=True)
        try:
            await self.exec_as_root(environment, f"mkdir -p {PLACE}")
            await environment.upload_file(archive, f"{PLACE}/agt.tar")
        finally:
            archive.unlink()
        await environment.upload_file(Path(shutil.which("node")).resolve(), f"{PLACE}/node")
        await self.exec_as_root(environment, f"cd {PLACE} && tar -xf agt.tar && rm agt.tar && chmod -R a+rX . && chmod a+x node")

    async def run(self, instruction, environment, context) -> None:
        provider = (self.model_name or "").split("/")[0]
        names = KEY_VARIABLES.get(provider, [f"{provider.upper()}_API_KEY"])
        keys = {name: value for name in names if (value := self._get_env(name))}
        logs = shlex.quote(str(self.environment_logs_dir))
        model = f"--model {shlex.quote(self.model_name)}" if self.model_name else ""
        skills = f"mkdir -p ~/.agents/skills && cp -r {shlex.quote(str(self.skills_dir))}/. ~/.agents/skills"
        script = [
            f"mkdir -p /tmp/agt && printf %s {shlex.quote(self._servers_toml())} >/tmp/agt/config.toml",
            skills if self.skills_dir else ":",
            # The container is the confinement. The daemon stays, and with it any server that the task asked for.
            f"printf %s {shlex.quote(instruction)} | {AGT} run -n task --mode yolo --on-request deny {model} - >{logs}/agt.txt 2>&1",
            f"{AGT} log task --atif >{logs}/trajectory.json",
        ]
        await self.exec_as_agent(environment, "\n".join(script), env=keys)

    def populate_context_post_run(self, context) -> None:
        trajectory = self.logs_dir / "trajectory.json"
        if not trajectory.exists() or trajectory.stat().st_size == 0:
            return
        totals = json.loads(trajectory.read_text())["final_metrics"]
        context.n_input_tokens = totals["total_prompt_tokens"]
        context.n_cache_tokens = totals["total_cached_tokens"]
        context.n_output_tokens = totals["total_completion_tokens"]
        context.cost_usd = totals.get("total_cost_usd")

    def _servers_toml(self) -> str:
        """The task's MCP servers. JSON's strings and arrays are TOML's too."""
        lines = []
        for server in self.mcp_servers:
            lines.append(f"[mcp.{json.dumps(server.name)}]")
            if server.command:
                lines.append(f"command = {json.dumps([server.command, *server.args])}")
            else:
                lines.append(f"url = {json.dumps(server.url)}")
                lines.extend(f"headers.{json.dumps(name)} = {json.dumps(value)}" for name, value in server.headers.items())
        return "\n".join(lines) + "\n"
