//! A tree to YAML, in the block style that kubectl prints.

use pintle_value::{Quoted, Value};

use super::resolve::resolve;
use crate::fits;

/// YAML allows no longer key without a `?` before it.
const MAX_SIMPLE_KEY: usize = 1000;
/// Further right than this, a value takes one line, or a deep and wide tree would be mostly spaces.
const MAX_INDENT: usize = 128;
/// Some parsers allow few more levels of brackets than this.
const MAX_BRACKETS: usize = 200;

pub fn write(value: &Value) -> String {
    let mut out = String::new();
    write_node(&mut out, value, 0);
    out
}

fn pad(out: &mut String, indent: usize) {
    if out.ends_with('\n') {
        out.extend(std::iter::repeat_n(' ', indent));
    }
}

/// Writes from the current column, and ends the line.
fn write_node(out: &mut String, value: &Value, indent: usize) {
    match value {
        _ if indent > MAX_INDENT && fits(value, MAX_BRACKETS) => {
            // A list in block style may stand as far left as its key, and one in brackets may not.
            pad(out, indent + 2);
            write_flow(out, value);
            out.push('\n');
        }
        Value::Map(entries) if !entries.is_empty() => {
            for (key, value) in entries.iter() {
                pad(out, indent);
                let key = inline_string(key);
                if key.len() > MAX_SIMPLE_KEY {
                    out.extend(["? ", &key, "\n"]);
                    pad(out, indent);
                } else {
                    out.push_str(&key);
                }
                let (separator, indent) = match value {
                    Value::List(items) if !items.is_empty() => (":\n", indent),
                    Value::Map(entries) if !entries.is_empty() => (":\n", indent + 2),
                    _ => (": ", indent + 2),
                };
                out.push_str(separator);
                write_node(out, value, indent);
            }
        }
        Value::List(items) if !items.is_empty() => {
            for item in items.iter() {
                pad(out, indent);
                out.push_str("- ");
                write_node(out, item, indent + 2);
            }
        }
        Value::Str(text) if fits_block(text) => {
            out.push_str(if text.ends_with('\n') { "|\n" } else { "|-\n" });
            for line in text.lines() {
                pad(out, if line.is_empty() { 0 } else { indent.max(2) });
                out.extend([line, "\n"]);
            }
        }
        Value::Str(text) => out.extend([&inline_string(text), "\n"]),
        other => out.extend([&other.to_string(), "\n"]),
    }
}

fn write_flow(out: &mut String, value: &Value) {
    match value {
        Value::Map(entries) => {
            out.push('{');
            for (key, value) in entries.iter() {
                let key = Quoted(key).to_string();
                out.extend([if key.len() > MAX_SIMPLE_KEY { "? " } else { "" }, &key, ": "]);
                write_flow(out, value);
                out.push(',');
            }
            out.push('}');
        }
        Value::List(items) => {
            out.push('[');
            for item in items.iter() {
                write_flow(out, item);
                out.push(',');
            }
            out.push(']');
        }
        Value::Str(text) => out.push_str(&Quoted(text).to_string()),
        other => out.push_str(&other.to_string()),
    }
}

/// Whether a literal block keeps the text as it is, with no indicator of indentation or kept line ends.
fn fits_block(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with([' ', '\n'])
        && !text.ends_with("\n\n")
        && text.lines().all(|line| !line.ends_with(' '))
        && text.bytes().all(|byte| matches!(byte, b'\n' | b' '..=b'~'))
}

fn inline_string(text: &str) -> String {
    // Parsers differ on which digits make a date or a base-60 number, so anything like one is quoted.
    let is_numeral = text.bytes().all(|byte| byte.is_ascii_digit() || b"+-_.: TtZ".contains(&byte));
    let (is_date_like, ends_document) = (is_numeral && text.contains([':', '-']), text.starts_with("..."));
    let is_plain = text.starts_with(|first: char| first.is_ascii_alphanumeric() || "/._$(".contains(first))
        && !text.ends_with([' ', ':'])
        && text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && ![": ", " #"].iter().any(|marker| text.contains(marker))
        && !(is_date_like || ends_document)
        && resolve(text).is_none();
    // Go's escapes are all YAML's too.
    if is_plain { text.to_owned() } else { Quoted(text).to_string() }
}
