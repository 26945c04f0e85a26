"""What one worker holds."""

from pathlib import Path

from valuer.store.versions import Store
from valuer_service.monitoring.live import LiveAccuracy
from valuer_service.monitoring.log_writer import LogWriter
from valuer_service.monitoring.shared_counters import SharedCounters
from valuer_service.monitoring.traffic import Traffic
from valuer_service.monitoring.usage import Usage
from valuer_service.prediction.dispatch import Dispatcher
from valuer_service.protocol.keyring import Keyring
from valuer_service.registry import Registry
from valuer_service.settings import Settings


class AppState:
    """Several workers are given one `shared` folder for their counters, and one start time."""

    def __init__(self, settings: Settings, shared: Path | None, started: float) -> None:
        counters = SharedCounters(shared)
        self.settings, self.started = settings, started
        self.registry = Registry(Store(settings.models), settings.max_old_version_bytes)
        self.keyring = Keyring(settings)
        self.traffic, self.usage = Traffic(counters), Usage(counters)
        self.writer = LogWriter(settings.database) if settings.database else None
        self.live = LiveAccuracy(self.writer)
        self.dispatcher = Dispatcher(settings, self.registry, self.usage, self.writer)
