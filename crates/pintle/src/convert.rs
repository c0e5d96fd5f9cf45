//! `pintle convert`.

use std::io::Read;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use pintle_codec::{Format, protobuf};
use pintle_value::Quoted;

/// Write one object in another encoding, without defaulting it
#[derive(clap::Args)]
pub struct Arguments {
    /// The encoding to write
    #[arg(long, value_enum)]
    to: Encoding,
    /// JSON, YAML, or protobuf as the API or etcd holds it [default: standard input]
    file: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Encoding {
    Json,
    Yaml,
    Protobuf,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let mut input = Vec::new();
    match arguments.file.as_ref().filter(|path| path.as_os_str() != "-") {
        Some(path) => input = std::fs::read(path).with_context(|| format!("cannot read {path:?}"))?,
        None => drop(std::io::stdin().read_to_end(&mut input)?),
    }
    crate::files::print(&convert(&input, arguments.to)?)
}

fn convert(input: &[u8], to: Encoding) -> Result<Vec<u8>> {
    if input.starts_with(pintle_store::ENCRYPTED) {
        bail!("the value is encrypted at rest");
    }
    let (format, document) = if input.starts_with(protobuf::MAGIC) {
        // etcdctl ends a value with a line feed, and an envelope never ends in one.
        (Format::Protobuf, input.strip_suffix(b"\n").unwrap_or(input).to_vec())
    } else if pintle_codec::json::type_meta(input).is_ok() {
        (Format::Json, input.to_vec())
    } else {
        match &pintle_codec::yaml::parse_all(input)?[..] {
            [object] => (Format::Json, object.to_string().into_bytes()),
            objects => bail!("the input holds {} objects, and must hold one", objects.len()),
        }
    };
    let said = format.type_meta(&document)?;
    let kind = pintle_schema::kind(&said.api_version, &said.kind).with_context(|| {
        format!("no built-in kind is {} of apiVersion {}", Quoted(&said.kind), Quoted(&said.api_version))
    })?;
    let decoded = format.decode(kind.root, &document)?;
    for oddity in &decoded.oddities {
        eprintln!("pintle: warning: {oddity}");
    }
    Ok(match to {
        Encoding::Json => {
            [pintle_codec::json::indent(&Format::Json.encode(kind, &decoded.value)), vec![b'\n']].concat()
        }
        Encoding::Yaml => Format::Yaml.encode(kind, &decoded.value),
        Encoding::Protobuf if kind.root.by_tag.is_empty() => bail!("a {} has no protobuf form", kind.name),
        Encoding::Protobuf => Format::Protobuf.encode(kind, &decoded.value),
    })
}
