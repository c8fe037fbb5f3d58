//! Makes a command of a tool's schema, and the tool's arguments of what the command was given.

use std::io::{self, Read};
use std::path::Path;

use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgAction, ArgMatches, Command};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::{Error, Result};
use crate::tools::{Arguments, Definition, LONG_ARGUMENT, MAX_REQUEST_BYTES};

pub fn command(tool: &Definition) -> Command {
    let schema = tool.schema();
    let required = schema.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    let summary =
        tool.description().split_inclusive(['.', ':']).next().unwrap_or_default().trim_end_matches(['.', ':']);
    let mut command = Command::new(tool.command).about(summary).long_about(tool.description());
    for (name, property) in properties(&schema) {
        let help = match (name.as_str(), property["type"].as_str()) {
            ("project", _) => "The project's folder or name [default: the current folder]".to_owned(),
            ("include_tests", _) => "Take in test code too".to_owned(),
            (LONG_ARGUMENT, _) => "A unified diff, or - to read one from stdin".to_owned(),
            _ if is_list_of_objects(property) => {
                "A JSON object or a list of them, or - to read that from stdin".to_owned()
            }
            (_, Some("object")) => "A JSON object, or - to read one from stdin".to_owned(),
            _ => property["description"].as_str().unwrap_or_default().to_owned(),
        };
        let mut argument = Arg::new(name.clone()).help(help).required(required.contains(&name.as_str().into()));
        argument = match property["type"].as_str() {
            Some("boolean") => argument.action(ArgAction::SetTrue),
            Some("array") => argument.action(ArgAction::Append).num_args(1..),
            _ => argument,
        };
        if let Some(choices) = property["enum"].as_array().or(property["items"]["enum"].as_array()) {
            let choices = choices.iter().filter_map(Value::as_str).map(str::to_owned);
            argument = argument.value_parser(PossibleValuesParser::new(choices));
        }
        argument = argument.allow_hyphen_values(name == LONG_ARGUMENT);
        let flag = argument.clone().long(name.replace('_', "-"));
        command = match (tool.positional == Some(name), name.as_str()) {
            // `--project` works on every command, even where a bare folder does too.
            (true, "project") => command.arg(flag).arg(argument.id(FOLDER).conflicts_with("project")),
            (true, _) => command.arg(argument),
            (false, _) => command.arg(flag),
        };
    }
    command.arg(Arg::new("json").long("json").action(ArgAction::SetTrue).help("Print JSON"))
}

const FOLDER: &str = "DIR";

pub fn arguments(tool: &Definition, matches: &ArgMatches) -> Result<Arguments> {
    let mut arguments = Arguments::new();
    for (name, property) in properties(&tool.schema()) {
        let value: Option<Value> = match property["type"].as_str() {
            Some("boolean") => Some(matches.get_flag(name).into()),
            _ if is_list_of_objects(property) => matches.get_many::<String>(name).map(json_list).transpose()?,
            Some("array") => matches.get_many::<String>(name).map(|items| items.cloned().collect()),
            Some("object") => {
                matches.get_one::<String>(name).map(|text| json_object(text)).transpose()?.map(Value::Object)
            }
            _ if name == LONG_ARGUMENT => {
                matches.get_one::<String>(name).map(|text| or_stdin(text)).transpose()?.map(Value::String)
            }
            _ => matches.get_one::<String>(name).cloned().map(Value::String),
        };
        arguments.extend(value.map(|value| (name.clone(), value)));
    }
    if let Ok(Some(folder)) = matches.try_get_one::<String>(FOLDER) {
        arguments.insert("project".to_owned(), folder.as_str().into());
    }
    if matches.get_flag("json") {
        arguments.insert("format".to_owned(), "json".into());
    }
    Ok(arguments)
}

/// Reads a JSON object from the text, or from stdin if the text is `-`.
pub fn json_object(text: &str) -> Result<Arguments> {
    parse(text)
}

fn json_list<'t>(texts: impl Iterator<Item = &'t String>) -> Result<Value> {
    let mut items = Vec::new();
    for text in texts {
        match parse(text)? {
            Value::Array(several) => items.extend(several),
            one => items.push(one),
        }
    }
    Ok(items.into())
}

fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(&or_stdin(text)?).map_err(|error| {
        Error::argument(
            format!("That is not a JSON object: {error}."),
            r#"Quote it for the shell, as in '{"target": "main"}'."#,
        )
    })
}

fn is_list_of_objects(property: &Value) -> bool {
    property["items"]["type"] == "object"
}

fn or_stdin(text: &str) -> Result<String> {
    if text != "-" {
        return Ok(text.to_owned());
    }
    let mut bytes = Vec::new();
    io::stdin().take(MAX_REQUEST_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(Error::at(Path::new("stdin")))?;
    if bytes.len() > MAX_REQUEST_BYTES {
        return Err(Error::argument(format!("The input is over {MAX_REQUEST_BYTES} bytes."), "Send less at once."));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// A command prints its whole reply, and has `--json` for the format.
fn properties(schema: &Arguments) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten().filter(|(name, _)| *name != "format" && *name != "cursor")
}
