//! A user's machine: a folder outside the checkout, with a git repository of the project in it.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::Duration;

use kp_tests::{Exec, Output, Tool, built_dir, component, lock_file, project_dir};
use tempfile::TempDir;

/// Cargo goes by files' times, and would build a fresh clone again.
const BACKDATE: &str = "#!/bin/sh\nfind . -name .git -prune -o -exec touch -h -d 2001-01-01 {} +\n";

/// pip's build sets `CC`, and at each change of that cargo would build everything again.
const PLAIN_CARGO: &str = concat!("#!/bin/sh\nunset CC CXX\nexec '", env!("CARGO"), "' \"$@\"\n");

pub struct Site {
    root: TempDir,
}

pub fn write_script(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

pub fn scratch(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

impl Site {
    pub fn new() -> Site {
        let site = Site { root: TempDir::with_prefix("kp-site-").unwrap() };
        write_script(&site.path("git-template/hooks/post-checkout"), BACKDATE);
        write_script(&site.path("commands/cargo"), PLAIN_CARGO);
        site
    }

    /// With the checkout's files, committed or not, in the repository `source`.
    pub fn with_source() -> Site {
        let site = Site::new();
        site.run(
            r#"mkdir source
            (cd "$CHECKOUT" && git ls-files -z --cached --others --exclude-standard |
                tar --null --files-from=- --ignore-failed-read -c) | tar -x -C source
            cd source
            git init -q -b main && git add -A
            git -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit -q -m source
            .git/hooks/post-checkout"#,
        );
        site
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn shell(&self) -> Shell {
        let tool = Tool::none().dir(self.root.path()).timeout(Duration::from_secs(3600));
        let path = std::env::var("PATH").unwrap();
        Shell(tool)
            .env("PATH", format!("{}:{path}", self.path("commands").display()))
            .env("CHECKOUT", project_dir())
            .env("GIT_TEMPLATE_DIR", self.path("git-template"))
            .env("PIP_NO_INDEX", "1")
            .env("PIP_NO_CACHE_DIR", "1")
            .env("PIP_FIND_LINKS", component("packaging"))
    }

    #[track_caller]
    pub fn run(&self, script: &str) -> Output {
        self.shell().run(script)
    }

    /// Runs a script that builds from `source`. Its cargo folder starts as a copy of the checkout's,
    /// which spares a build of minutes. Both the folder and the source are gone afterwards.
    #[track_caller]
    pub fn build(&self, shell: Shell, script: &str) -> Output {
        static SEEDED: Once = Once::new();
        let (live, parked) = (scratch("install"), scratch("install-parked"));
        let guard = File::create(scratch("install.lock")).unwrap();
        lock_file(&guard);
        SEEDED.call_once(|| {
            let shell = self.shell().env("FROM", built_dir()).env("TO", &parked).env("OLD", &live);
            shell.run(r#"rm -rf "$TO" "$OLD"; mkdir "$TO"; cp -a "$FROM" "$TO/release""#);
        });
        fs::rename(&parked, &live).unwrap();
        let output = shell.env("CARGO_TARGET_DIR", &live).try_run(script);
        fs::rename(&live, &parked).unwrap();
        fs::remove_dir_all(self.path("source")).unwrap();
        output.assert_ok()
    }
}

/// Runs the lines that a user would type, and stops at the first that fails.
pub struct Shell(pub Tool);

impl Shell {
    pub fn env(self, name: &str, value: impl AsRef<OsStr>) -> Shell {
        Shell(self.0.env(name, value))
    }

    pub fn try_run(&self, script: &str) -> Output {
        self.0.try_run(Exec::new("bash").args(["-e", "-o", "pipefail", "-c", script]))
    }

    #[track_caller]
    pub fn run(&self, script: &str) -> Output {
        self.try_run(script).assert_ok()
    }
}
