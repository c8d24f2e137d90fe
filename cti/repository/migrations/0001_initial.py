import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import cti.repository.models.accounts
import cti.repository.models.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Worker",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", cti.repository.models.fields.Text(unique=True)),
                ("host", cti.repository.models.fields.Text()),
                (
                    "devices",
                    cti.repository.models.fields.Json(
                        help_text="Each one's fields, and the languages that it runs"
                    ),
                ),
                (
                    "confinement",
                    cti.repository.models.fields.Text(
                        blank=True, help_text="The method, if any works"
                    ),
                ),
                ("started", models.DateTimeField(auto_now_add=True)),
                ("alive_until", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Codelet",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "visibility",
                    cti.repository.models.fields.Text(
                        choices=[("private", "Private"), ("group", "Group"), ("public", "Public")],
                        default="private",
                    ),
                ),
                ("name", cti.repository.models.fields.Text()),
                ("description", cti.repository.models.fields.Text(blank=True)),
                ("tags", cti.repository.models.fields.Json(default=list)),
                (
                    "words",
                    cti.repository.models.fields.Text(
                        help_text="What a search looks in. SQLite folds only ASCII letters itself"
                    ),
                ),
                ("created", models.DateTimeField(auto_now_add=True)),
                (
                    "group",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)ss",
                        to="auth.group",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="codelets",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Device",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("runtime", cti.repository.models.fields.Text()),
                ("name", cti.repository.models.fields.Text()),
                (
                    "kind",
                    cti.repository.models.fields.Text(
                        blank=True, help_text="cpu or gpu; empty if it is not known"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        models.F("runtime"), models.F("name"), name="device_once"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Installation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "identity",
                    cti.repository.models.fields.Text(
                        default=cti.repository.models.accounts.new_identity,
                        help_text="Also written beside its blobs",
                    ),
                ),
                ("created", models.DateTimeField(auto_now_add=True)),
                (
                    "owner",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Program",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", cti.repository.models.fields.Text()),
                ("folder", cti.repository.models.fields.Text()),
                ("build", cti.repository.models.fields.Text()),
                ("run", cti.repository.models.fields.Text()),
                ("seconds", models.FloatField(help_text="Of one run")),
                (
                    "left_out",
                    cti.repository.models.fields.Json(
                        default=list, help_text="The place, share and reason of each"
                    ),
                ),
                (
                    "outcome",
                    cti.repository.models.fields.Json(
                        help_text="What `cti optimize --json` reported", null=True
                    ),
                ),
                ("patch", models.BinaryField(default=b"")),
                ("updated", models.DateTimeField(auto_now=True)),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="programs",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "visibility",
                    cti.repository.models.fields.Text(
                        choices=[("private", "Private"), ("group", "Group"), ("public", "Public")],
                        default="private",
                    ),
                ),
                ("digest", cti.repository.models.fields.Text()),
                (
                    "language",
                    cti.repository.models.fields.Text(blank=True, help_text="Empty without source"),
                ),
                (
                    "parameters",
                    cti.repository.models.fields.Json(default=dict, help_text="Each one's values"),
                ),
                ("manifest", models.BinaryField(help_text="codelet.toml as it was typed")),
                (
                    "files",
                    cti.repository.models.fields.Json(
                        help_text="The digest and the size of each file's blob, by path"
                    ),
                ),
                (
                    "is_foreign",
                    models.BooleanField(
                        default=False, help_text="Submitted or pulled, so confined"
                    ),
                ),
                ("created", models.DateTimeField(auto_now_add=True)),
                (
                    "codelet",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="revisions",
                        to="repository.codelet",
                    ),
                ),
                (
                    "group",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)ss",
                        to="auth.group",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "language",
                    cti.repository.models.fields.Text(
                        blank=True, help_text="What its worker must run; empty if it runs nothing"
                    ),
                ),
                (
                    "device",
                    cti.repository.models.fields.Text(
                        blank=True, help_text="The key of the one that it must run on"
                    ),
                ),
                ("kind", cti.repository.models.fields.Text()),
                ("options", cti.repository.models.fields.Json(default=dict)),
                ("title", cti.repository.models.fields.Text()),
                (
                    "assumptions",
                    cti.repository.models.fields.Json(
                        default=list, help_text="What drafting its codelet guessed"
                    ),
                ),
                (
                    "state",
                    cti.repository.models.fields.Text(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        db_index=True,
                        default="queued",
                    ),
                ),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("worker", cti.repository.models.fields.Text(blank=True)),
                (
                    "lease",
                    cti.repository.models.fields.Text(
                        blank=True, help_text="Names the attempt in hand"
                    ),
                ),
                ("lease_ends", models.DateTimeField(null=True)),
                ("activity", cti.repository.models.fields.Text(blank=True)),
                ("steps_done", models.PositiveIntegerField(default=0)),
                ("steps", models.PositiveIntegerField(null=True)),
                ("log", cti.repository.models.fields.Text(blank=True)),
                (
                    "outcome",
                    cti.repository.models.fields.Text(
                        blank=True, help_text="What it came to, or why it failed"
                    ),
                ),
                ("created", models.DateTimeField(auto_now_add=True)),
                ("started", models.DateTimeField(null=True)),
                ("finished", models.DateTimeField(null=True)),
                (
                    "codelet",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="jobs",
                        to="repository.codelet",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="jobs",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="helpers",
                        to="repository.job",
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="jobs",
                        to="repository.revision",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="HotSpot",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("place", cti.repository.models.fields.Text()),
                ("share", models.FloatField()),
                ("calls", models.PositiveBigIntegerField()),
                ("seconds", models.FloatField(help_text="Of the captured call, in the program")),
                ("replay_ratio", models.FloatField()),
                (
                    "program",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="hot_spots",
                        to="repository.program",
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="hot_spots",
                        to="repository.revision",
                    ),
                ),
            ],
            options={
                "ordering": ["-share"],
            },
        ),
        migrations.AddField(
            model_name="codelet",
            name="current",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="current_of",
                to="repository.revision",
            ),
        ),
        migrations.CreateModel(
            name="BlobUse",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", cti.repository.models.fields.Text()),
                ("size", models.PositiveBigIntegerField(help_text="In bytes")),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="blob_uses",
                        to="repository.revision",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Search",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "options",
                    cti.repository.models.fields.Text(
                        help_text="Only ever compared, to find the search that a command left unfinished"
                    ),
                ),
                ("seed", models.BigIntegerField()),
                ("finished", models.BooleanField(default=False)),
                (
                    "device",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, to="repository.device"
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="searches",
                        to="repository.revision",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Errand",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("recipe", cti.repository.models.fields.Text()),
                (
                    "taker",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="errands",
                        to="repository.job",
                    ),
                ),
                (
                    "search",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="errands",
                        to="repository.search",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "key",
                    cti.repository.models.fields.Text(
                        help_text="A digest of the kind and of who is counted"
                    ),
                ),
                (
                    "amount",
                    models.FloatField(default=1, help_text="How much of the limit it takes"),
                ),
                ("expires", models.DateTimeField(db_index=True)),
            ],
            options={
                "indexes": [
                    models.Index(models.F("key"), models.F("expires"), name="tallies_of_a_key")
                ],
            },
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", cti.repository.models.fields.Text(unique=True)),
                ("label", cti.repository.models.fields.Text(blank=True)),
                ("created", models.DateTimeField(auto_now_add=True)),
                ("used", models.DateTimeField(help_text="To the hour", null=True)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tokens",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Trial",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "recipe",
                    cti.repository.models.fields.Text(
                        help_text="Its steps, as canonical JSON; [] is the baseline"
                    ),
                ),
                ("recipe_checksum", cti.repository.models.fields.RecipeChecksum()),
                ("title", cti.repository.models.fields.Text()),
                ("parameters", cti.repository.models.fields.Json()),
                (
                    "traits",
                    cti.repository.models.fields.Json(
                        help_text="What makes it like the recipes of other codelets"
                    ),
                ),
                (
                    "cold",
                    models.BooleanField(
                        default=False, help_text="Caches were flushed before each call"
                    ),
                ),
                ("status", cti.repository.models.fields.Text()),
                ("seconds", models.FloatField(help_text="Of one call", null=True)),
                (
                    "samples",
                    cti.repository.models.fields.Json(default=list, help_text="In seconds"),
                ),
                (
                    "metrics",
                    cti.repository.models.fields.Json(
                        default=dict, help_text="Named numbers, such as registers"
                    ),
                ),
                ("exact", models.BooleanField(default=False)),
                ("checks", cti.repository.models.fields.Json(default=list)),
                ("message", cti.repository.models.fields.Text(blank=True)),
                ("warnings", cti.repository.models.fields.Json(default=list)),
                ("log", cti.repository.models.fields.Text(blank=True)),
                ("provenance", cti.repository.models.fields.Json(default=dict)),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "device",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, to="repository.device"
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="trials",
                        to="repository.job",
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="trials",
                        to="repository.revision",
                    ),
                ),
                (
                    "search",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="trials",
                        to="repository.search",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="revision",
            name="best",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                help_text="The highest standing gain, with warm caches and no added threads",
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="repository.trial",
            ),
        ),
        migrations.CreateModel(
            name="Comparison",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("baseline_samples", cti.repository.models.fields.Json()),
                ("recipe_samples", cti.repository.models.fields.Json()),
                ("speedup", models.FloatField()),
                ("low", models.FloatField()),
                ("high", models.FloatField()),
                ("is_gain", models.BooleanField()),
                (
                    "trial",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="compared",
                        to="repository.trial",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Upload",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", cti.repository.models.fields.Text()),
                ("size", models.PositiveBigIntegerField(help_text="In bytes")),
                ("sent", models.DateTimeField(auto_now=True)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="uploads",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Variant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", cti.repository.models.fields.Text(help_text="What a recipe calls it")),
                ("path", cti.repository.models.fields.Text(help_text="The file that it replaces")),
                (
                    "blob",
                    cti.repository.models.fields.Json(
                        help_text="The digest and the size of its source"
                    ),
                ),
                ("flags", cti.repository.models.fields.Json(default=list)),
                ("note", cti.repository.models.fields.Text()),
                (
                    "credit",
                    cti.repository.models.fields.Text(
                        blank=True, help_text="Who wrote one that came from another repository"
                    ),
                ),
                ("is_foreign", models.BooleanField(default=False)),
                ("created", models.DateTimeField(auto_now_add=True)),
                (
                    "author",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="variants",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="variants",
                        to="repository.revision",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Profile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("profiler", cti.repository.models.fields.Text()),
                ("version", models.PositiveIntegerField()),
                (
                    "attachment",
                    cti.repository.models.fields.Text(
                        blank=True, help_text="The file's name, for a report made elsewhere"
                    ),
                ),
                ("features", cti.repository.models.fields.Json()),
                ("nests", cti.repository.models.fields.Json(default=list)),
                ("notes", cti.repository.models.fields.Json(default=list)),
                ("report", cti.repository.models.fields.Text(blank=True)),
                (
                    "has_report",
                    models.BooleanField(default=False, help_text="So that a list need not read it"),
                ),
                ("exhibits", cti.repository.models.fields.Json(default=list)),
                ("bound", cti.repository.models.fields.Text(blank=True)),
                ("verdict", cti.repository.models.fields.Text(blank=True)),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "device",
                    models.ForeignKey(
                        help_text="None if static",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="repository.device",
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="profiles",
                        to="repository.revision",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("attachment", ""), ("device", None)),
                        fields=("revision", "profiler"),
                        name="static_profile_once",
                    ),
                    models.UniqueConstraint(
                        condition=models.Q(("attachment", "")),
                        fields=("revision", "profiler", "device"),
                        name="measured_profile_once",
                    ),
                ],
            },
        ),
        migrations.AddIndex(
            model_name="codelet",
            index=models.Index(models.F("name"), name="codelets_by_name"),
        ),
        migrations.AddConstraint(
            model_name="codelet",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("group__isnull", False), ("visibility", "group")),
                    models.Q(("group", None), ("visibility__in", ["private", "public"])),
                    _connector="OR",
                ),
                name="codelet_audience",
            ),
        ),
        migrations.AddConstraint(
            model_name="codelet",
            constraint=models.UniqueConstraint(
                models.F("owner"), models.F("name"), name="name_per_owner"
            ),
        ),
        migrations.AddConstraint(
            model_name="blobuse",
            constraint=models.UniqueConstraint(
                models.F("digest"), models.F("revision"), name="use_once"
            ),
        ),
        migrations.AddIndex(
            model_name="trial",
            index=models.Index(
                models.F("revision"),
                models.F("recipe_checksum"),
                models.F("device"),
                models.F("created"),
                name="same_recipe",
            ),
        ),
        migrations.AddIndex(
            model_name="trial",
            index=models.Index(
                models.F("revision"),
                models.F("recipe_checksum"),
                models.F("device"),
                condition=models.Q(("status", "wrong-output")),
                name="wrong_recipe",
            ),
        ),
        migrations.AddConstraint(
            model_name="revision",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("group__isnull", False), ("visibility", "group")),
                    models.Q(("group", None), ("visibility__in", ["private", "public"])),
                    _connector="OR",
                ),
                name="revision_audience",
            ),
        ),
        migrations.AddConstraint(
            model_name="revision",
            constraint=models.UniqueConstraint(
                models.F("codelet"), models.F("digest"), name="revision_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="upload",
            constraint=models.UniqueConstraint(
                models.F("user"), models.F("digest"), name="upload_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="variant",
            constraint=models.UniqueConstraint(
                models.F("revision"), models.F("digest"), name="variant_once"
            ),
        ),
    ]
