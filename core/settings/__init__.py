"""Settings: flags first, then `THREADTONE_*` variables, then `threadtone.toml` in the working folder."""

from pathlib import Path
from tomllib import TOMLDecodeError
from typing import Annotated, Any, Self

from pydantic import AfterValidator, ValidationError, model_validator
from pydantic_settings import (
    BaseSettings,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
    TomlConfigSettingsSource,
)

from ..comments import explain
from ..errors import ThreadtoneError
from ..projects import DEFAULT, project_name
from .alerts import AlertSettings
from .answers import AnswerSettings
from .files import FileSettings
from .judge import JudgeSettings
from .learning import LearningSettings
from .sources import SourceSettings
from .streams import StreamSettings


class Settings(
    BaseSettings,
    StreamSettings,
    SourceSettings,
    FileSettings,
    AnswerSettings,
    AlertSettings,
    LearningSettings,
    JudgeSettings,
):
    model_config = SettingsConfigDict(
        env_prefix="THREADTONE_", env_nested_delimiter="__", env_ignore_empty=True, toml_file="threadtone.toml"
    )

    db: str = "sqlite:///threadtone.db"
    project: Annotated[str, AfterValidator(project_name)] = DEFAULT
    model: str = "default"
    device: str = "auto"
    encoders: Path | None = None
    """A folder of base encoders, for a machine that cannot reach the Hugging Face hub."""
    author_names: bool = False
    keep_totals: bool = False
    """Whether subjects' totals outlive the comments that `forget` erases for their age."""

    @model_validator(mode="after")
    def _keep_projects_apart(self) -> Self:
        if self.project != DEFAULT:
            # Even a group that was named: two projects in one would each get only some of a topic's messages.
            self.kafka_group += f"-{self.project}"
            for topic in {"kafka_topic", "kafka_output_topic", "kafka_dead_letter_topic"} - self.model_fields_set:
                setattr(self, topic, getattr(self, topic).replace(".", f".{self.project}."))
        return self

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, env_settings, TomlConfigSettingsSource(settings_cls)


def load_settings(**flags: Any) -> Settings:
    """The settings in force. A flag that is None was not given."""
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except (TOMLDecodeError, UnicodeDecodeError, OSError) as error:
        raise ThreadtoneError(f"Cannot read threadtone.toml: {error}.\nSave it as TOML, in UTF-8.") from None
    except (ValidationError, SettingsError) as error:
        raise ThreadtoneError(
            f"A setting is wrong: {explain(error) if isinstance(error, ValidationError) else error}.\n"
            f"Mend it in threadtone.toml or its THREADTONE_* variable. Settings: {', '.join(Settings.model_fields)}."
        ) from None
