//! `--admission-control-config-file`: each plugin's configuration, inline or in a file of its own.

use std::collections::HashMap;
use std::path::Path;

use pintle_codec::document::parse;
pub(crate) use pintle_codec::document::{Shape, TEXTS, check_document};
use pintle_value::Value;

use crate::Verdict;

#[derive(Default)]
pub struct Configurations(HashMap<String, Source>);

enum Source {
    Inline(Value),
    /// Read only if its plugin is on, as upstream does.
    File(std::path::PathBuf),
}

impl Configurations {
    /// `directory` is that of the file, which relative paths start from.
    pub fn parse(file: &[u8], directory: &Path) -> Verdict<Configurations> {
        const TYPES: &[(&str, &str)] = &[
            ("apiserver.config.k8s.io/v1", "AdmissionConfiguration"),
            ("apiserver.k8s.io/v1alpha1", "AdmissionConfiguration"),
        ];
        const ENTRY: Shape =
            Shape::Record(&[("name", Shape::Text), ("path", Shape::Text), ("configuration", Shape::Any)]);
        let document = parse(file)?;
        // The form from before there were several plugins to configure.
        if document.get("kind").is_null() && !document.get("podNodeSelectorPluginConfig").is_null() {
            return Ok(Configurations([("PodNodeSelector".into(), Source::Inline(document))].into()));
        }
        check_document(&document, TYPES, &[("plugins", Shape::List(&ENTRY))])?;
        let mut sources = HashMap::new();
        for entry in document.get("plugins").items() {
            let source = match (entry.get("configuration"), entry.get("path").text()) {
                (Value::Null, path) if !path.is_empty() => Source::File(directory.join(path)),
                (inline, _) => Source::Inline(inline.clone()),
            };
            sources.entry(entry.get("name").text().to_owned()).or_insert(source);
        }
        Ok(Configurations(sources))
    }

    /// Null if the plugin has none.
    pub(crate) fn of(&self, plugin: &str) -> Verdict<Value> {
        match self.0.get(plugin) {
            None => Ok(Value::Null),
            Some(Source::Inline(document)) => Ok(document.clone()),
            Some(Source::File(path)) => {
                let file = std::fs::read(path).map_err(|error| error.to_string());
                file.and_then(|file| parse(&file)).map_err(|why| format!("{path:?}: {why}"))
            }
        }
    }
}
