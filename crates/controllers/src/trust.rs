//! What servers that share a store publish of how they authenticate. Each adds to what the others have published, as
//! upstream does, since they differ while an authority is being replaced.

use std::time::SystemTime;

use pem::Pem;
use pintle_api::core_v1::ConfigMap;
use pintle_auth::pki;
use pintle_value::Value;

pub(crate) fn merge(map: &mut ConfigMap, wanted: &ConfigMap) {
    for (key, own) in wanted.data().iter() {
        let known = map.data().get(key).unwrap_or_default();
        let merged = if key.ends_with("-ca-file") { merge_bundles(known, own) } else { merge_lists(known, own) };
        map.insert_data(key, &merged);
    }
}

fn union<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut all = Vec::new();
    for item in items {
        if !all.contains(&item) {
            all.push(item);
        }
    }
    all
}

/// Expiry is the only way out of the bundle.
fn merge_bundles(known: &str, own: &str) -> String {
    let is_current = |block: &Pem| pki::expiry(block.contents()).is_some_and(|expiry| expiry > SystemTime::now());
    let blocks =
        union([known, own].into_iter().flat_map(|text| pem::parse_many(text).unwrap_or_default()).filter(is_current));
    blocks.iter().map(pki::encode_pem).collect()
}

fn merge_lists(known: &str, own: &str) -> String {
    let lists =
        [known, own].map(|text| pintle_codec::json::parse(text.as_bytes()).map(|it| it.value).unwrap_or_default());
    Value::from_iter(union(lists.iter().flat_map(Value::items).cloned())).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_server_adds_only_what_is_missing_and_current() {
        assert_eq!(merge_lists(r#"["b","a"]"#, r#"["a","c"]"#), r#"["b","a","c"]"#);
        assert_eq!(merge_lists("", "[]"), "[]");
        let [first, second, expired] = [9000, 9000, 2000].map(|year| {
            let mut parameters = rcgen::CertificateParams::default();
            parameters.not_after = rcgen::date_time_ymd(year, 1, 1);
            parameters.self_signed(&rcgen::KeyPair::generate().unwrap()).unwrap().pem()
        });
        let both = merge_bundles(&format!("{expired}{first}"), &second);
        assert_eq!(both, format!("{first}{second}"));
        assert_eq!(merge_bundles(&both, &format!("{expired}{first}")), both);
    }
}
