"""A cluster in a temporary folder, reached through a socket there, and always removed."""

import os
import pwd
import shutil
import subprocess

import psycopg

from harness import sanitizers
from harness.scratch import scratch_folder

# initdb refuses root.
_NOBODY = pwd.getpwnam("nobody")
AS_SERVER = {"user": _NOBODY.pw_uid, "group": _NOBODY.pw_gid, "extra_groups": []} if os.geteuid() == 0 else {}


class Cluster:
    def __init__(self, installation, **settings):
        self.installation = installation
        self.port = settings.setdefault("port", 5432)
        self.settings = {"listen_addresses": "", "fsync": "off", **settings}

    def __enter__(self):
        self.folder = scratch_folder()
        self.folder.chmod(0o700)
        self.data = self.folder / "data"
        self.log = self.folder / "log"
        try:
            if AS_SERVER:
                os.chown(self.folder, AS_SERVER["user"], AS_SERVER["group"])
            self.initialise()
            self.configure(unix_socket_directories=self.folder, **self.settings)
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if (self.data / "postmaster.pid").exists():
            self.as_server("pg_ctl", "stop", "-D", self.data, "-m", "immediate", check=False)
        report = sanitizers.first_report(self.log)
        shutil.rmtree(self.folder)
        # A test that kills servers would take this crash for one of its own.
        assert not report, report

    def as_server(self, program, *args, check=True):
        """Runs one of PostgreSQL's programs under the server's account."""
        command = [self.installation.bindir / program, *args]
        env = self.env() | sanitizers.server_environment()
        done = subprocess.run(command, cwd=self.folder, env=env, capture_output=True, text=True, **AS_SERVER)
        if check and done.returncode:
            log = self.log.read_text(errors="replace")[-2000:] if self.log.exists() else ""
            raise RuntimeError(f"{program} failed:\n{done.stdout}{done.stderr}{log}")
        return done

    def initialise(self):
        self.as_server("initdb", "-D", self.data, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "-N")

    def configure(self, **settings):
        with open(self.data / "postgresql.conf", "a") as conf:
            conf.writelines(f"{name} = '{value}'\n" for name, value in settings.items())

    def start(self):
        self.as_server("pg_ctl", "start", "-D", self.data, "-l", self.log)

    def stop(self, mode="fast"):
        self.as_server("pg_ctl", "stop", "-D", self.data, "-m", mode)

    def env(self, database="postgres"):
        """An environment in which psql and libpq reach this cluster and no other."""
        env = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
        env["PATH"] = f"{self.installation.bindir}:{env['PATH']}"
        return dict(env, PGHOST=str(self.folder), PGPORT=str(self.port), PGUSER="postgres", PGDATABASE=database)

    def dsn(self, database="postgres", user="postgres"):
        return f"host={self.folder} port={self.port} dbname={database} user={user}"

    def connect(self, database="postgres", user="postgres", autocommit=True, **options):
        return psycopg.connect(self.dsn(database, user), autocommit=autocommit, **options)

    def create_database(self, name, options="", extension=True):
        with self.connect() as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        if extension:
            with self.connect(name) as connection:
                connection.execute("CREATE EXTENSION batchrecon")
