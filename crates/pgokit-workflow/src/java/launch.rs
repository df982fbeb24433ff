//! How options reach the JVM behind a command.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

use super::Error;

const TOOL_OPTIONS: &str = "JAVA_TOOL_OPTIONS";

/// The JDK's launchers that hand `-J` options to their JVM.
const TOOLS: &str = "jar jarsigner javac javadoc javap jdeprscan jdeps jfr jimage jlink jmod \
    jpackage jshell jwebserver keytool rmiregistry serialver";

/// The options of `java` whose value is the next argument, and so is not the main class.
const WITH_VALUE: &str = "-cp -classpath --class-path -p --module-path --upgrade-module-path \
    --add-modules --limit-modules --add-exports --add-opens --add-reads --patch-module \
    --enable-native-access --source";

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|other| other == name)
}

/// Arguments are preferred: a JVM announces the variable on standard error, and its children
/// inherit it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Route {
    Java,
    Tool,
    /// A script or a build tool, which may start any number of JVMs.
    Environment,
}

pub(super) struct Launch<'a> {
    program: &'a OsStr,
    arguments: &'a [OsString],
    route: Route,
}

impl<'a> Launch<'a> {
    pub(super) fn of(command: &'a [OsString]) -> Result<Self, Error> {
        let (program, arguments) = command.split_first().ok_or(Error::NoCommand)?;
        let name = Path::new(program).file_name().and_then(OsStr::to_str).unwrap_or_default();
        let route = match name.strip_suffix(".exe").unwrap_or(name) {
            "java" | "javaw" => Route::Java,
            name if is_among(TOOLS, name) => Route::Tool,
            _ => Route::Environment,
        };
        Ok(Self { program, arguments, route })
    }

    /// The user's JVM options that show without opening a file, in the order the JVM reads them.
    pub(super) fn user_options(&self) -> Vec<String> {
        let mut options = variable(TOOL_OPTIONS);
        let arguments = self.arguments.iter().map(|argument| argument.to_string_lossy().into());
        match self.route {
            Route::Java => {
                options.extend(variable("JDK_JAVA_OPTIONS"));
                options.extend(before_main_class(arguments));
            }
            Route::Tool => options
                .extend(arguments.filter_map(|it: String| it.strip_prefix("-J").map(Into::into))),
            // Only the wrapper knows what its arguments mean, but these can hardly be other things.
            Route::Environment => options.extend(arguments.filter(|it| it.starts_with("-XX:"))),
        }
        options.extend(variable("_JAVA_OPTIONS"));
        options
    }

    /// The command, with `options` ahead of the user's own.
    pub(super) fn command(&self, options: &[OsString]) -> Result<Command, Error> {
        let mut command = Command::new(self.program);
        match self.route {
            Route::Java => command.args(options),
            Route::Tool => command.args(options.iter().map(|it| join(&["-J".as_ref(), it]))),
            Route::Environment => {
                let mut words =
                    options.iter().map(|it| quote(it)).collect::<Result<Vec<_>, _>>()?;
                words.extend(env::var_os(TOOL_OPTIONS));
                command.env(TOOL_OPTIONS, words.join(" ".as_ref()))
            }
        };
        command.args(self.arguments);
        Ok(command)
    }
}

fn variable(name: &str) -> Vec<String> {
    let value = env::var_os(name).unwrap_or_default();
    value.to_string_lossy().split_whitespace().map(|word| word.replace(['"', '\''], "")).collect()
}

/// What follows the main class, jar or module is the program's, whatever it looks like.
fn before_main_class(mut arguments: impl Iterator<Item = String>) -> Vec<String> {
    let mut options = Vec::new();
    while let Some(argument) = arguments.next() {
        if is_among(WITH_VALUE, &argument) {
            arguments.next();
        } else if argument.starts_with('-') && !argument.starts_with("--module=") {
            options.push(argument);
        } else {
            // An `@file` ends the search too, as it may name the main class.
            break;
        }
    }
    options
}

fn join(parts: &[&OsStr]) -> OsString {
    parts.iter().copied().collect()
}

/// The JVM splits the variable at white space, and knows quotes but no escapes.
fn quote(option: &OsStr) -> Result<OsString, Error> {
    let text = option.to_string_lossy();
    if !text.contains(|it: char| it.is_whitespace() || it == '"' || it == '\'') {
        return Ok(option.to_owned());
    }
    let mark = ["\"", "'"].into_iter().find(|mark| !text.contains(mark));
    let mark = mark.ok_or(Error::Unquotable)?.as_ref();
    Ok(join(&[mark, option, mark]))
}
