use base64::Engine;
use base64::alphabet::URL_SAFE;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD};
use bytes::Bytes;
use pintle_store::{Error, Filter, Object, Page, Query, Revision};
use pintle_value::{ApiError, Reason, Value, object};

use super::get::requested_version;
use super::selection::Selection;
use crate::options::{ListOptions, VersionMatch};
use crate::{Call, Result};

/// Go ignores the spare bits of the last digit.
const BASE64: GeneralPurpose = GeneralPurpose::new(&URL_SAFE, NO_PAD.with_decode_allow_trailing_bits(true));
const TOKEN_VERSION: &str = "meta.k8s.io/v1";
const EXPIRED_TOKEN: &str = "The provided continue parameter is too old to display a consistent list result. You can \
    start a new list without the continue parameter, or use the continue token in this response to retrieve the \
    remainder of the results. Continuing with the provided token results in an inconsistent list - objects that were \
    created, modified, or deleted between the time the first chunk was returned and now may show up in the list.";

#[derive(Default)]
pub struct Listing {
    /// Resting bytes, shared with the store.
    pub items: Vec<Bytes>,
    /// Zero for a list of things that are not stored.
    pub revision: Revision,
    pub continue_token: String,
    pub remaining: Option<usize>,
}

/// Where a paged list goes on. It has upstream's form, so that either server can take up the other's.
struct Token {
    /// `None` goes on at the latest revision, after the list's own was compacted.
    revision: Option<Revision>,
    /// The last key given, within the namespace if the list has one.
    after: String,
}

impl Token {
    fn parse(text: &str) -> Result<Token, String> {
        let bytes = BASE64.decode(text).map_err(|error| {
            let at = if let base64::DecodeError::InvalidByte(at, _) = error { at } else { text.len() / 4 * 4 };
            format!("illegal base64 data at input byte {at}")
        })?;
        let token = pintle_codec::json::parse(&bytes).map_err(|error| error.to_string())?.value;
        let (version, start) = (token.get("v").text(), token.get("start").text());
        match token.get("rv").as_int().unwrap_or_default() {
            _ if version != TOKEN_VERSION => Err(format!("server does not recognize this encoded version {version}")),
            0 => Err("incorrect encoded start resourceVersion (version meta.k8s.io/v1)".into()),
            _ if start.is_empty() => Err("encoded start resourceVersion is empty (version meta.k8s.io/v1)".into()),
            revision => Ok(Token {
                revision: revision.try_into().ok(),
                after: start.trim_start_matches('/').trim_end_matches('\0').to_owned(),
            }),
        }
    }

    fn encode(&self) -> String {
        let revision = self.revision.map_or(-1, |revision| revision as i64);
        let token: Value = object! { "v": TOKEN_VERSION, "rv": revision, "start": format!("{}\0", self.after) };
        BASE64.encode(token.to_string())
    }
}

impl Call<'_> {
    pub async fn list(&self, options: &ListOptions) -> Result<Listing> {
        if let Some(extension) = &self.handle.extension
            && let Some(listing) = extension.list(self, options).await?
        {
            return Ok(listing);
        }
        let page = self.page(options).await?;
        Ok(self.listing(&page))
    }

    pub(super) fn listing(&self, page: &Page) -> Listing {
        let token = page.objects.last().filter(|_| page.more).map(|last| {
            let after = if self.namespace.is_empty() { last.key() } else { last.name() };
            Token { revision: Some(page.revision), after: after.to_owned() }.encode()
        });
        Listing {
            items: page.objects.iter().map(Object::bytes).collect(),
            revision: page.revision,
            continue_token: token.unwrap_or_default(),
            remaining: page.remaining,
        }
    }

    pub(super) async fn page(&self, options: &ListOptions) -> Result<Page> {
        let selection = Selection::new(self, options)?;
        self.look(if options.continue_token.is_empty() { &options.resource_version } else { "0" }).await?;
        // Upstream serves "any version" from its cache, whole.
        let limit = options.limit.filter(|_| options.resource_version != "0");
        if !selection.reads_content() {
            let mut page = self.stored_page(&selection, limit, options).await?;
            return self.handle.show(self.registry, &mut page.objects).await.map(|()| page);
        }
        let mut page = self.stored_page(&selection, None, options).await?;
        self.handle.show(self.registry, &mut page.objects).await?;
        let mut selected = page.objects.into_iter().filter(|object| selection.matches(object));
        page.objects = selected.by_ref().take(limit.unwrap_or(usize::MAX)).collect();
        page.more = selected.next().is_some();
        Ok(page)
    }

    /// The objects whose headers are selected.
    async fn stored_page(&self, selection: &Selection, limit: Option<usize>, options: &ListOptions) -> Result<Page> {
        let matches = |object: &Object| selection.matches_header(object);
        let filter = (!selection.is_everything()).then_some::<Filter>(&matches);
        let (scope, needed_labels) = (selection.scope(self.namespace), selection.needed_labels());
        let mut query = Query { scope, filter, needed_labels, after: None, limit };
        let objects = &self.handle.objects;

        if !options.continue_token.is_empty() {
            let token = Token::parse(&options.continue_token).map_err(|why| {
                ApiError::bad_request(format_args!("invalid continue token: continue key is not valid: {why}"))
            })?;
            if !matches!(options.resource_version.as_str(), "" | "0") {
                return Err(ApiError::bad_request("specifying resource version is not allowed when using continue"));
            }
            let after =
                if self.namespace.is_empty() { token.after.clone() } else { [self.namespace, &token.after].join("/") };
            query.after = Some(&after);
            let Some(revision) = token.revision else { return Ok(objects.list(&query)) };
            self.reach(revision).await?;
            return objects.list_at(&query, revision).await.map_err(|error| match error {
                Error::Compacted { .. } => {
                    let continue_token = Token { revision: None, ..token }.encode();
                    ApiError { continue_token, ..ApiError::new(Reason::Expired, EXPIRED_TOKEN) }
                }
                other => self.store_error(other, ""),
            });
        }

        let revision = requested_version(&options.resource_version)
            .map_err(|why| ApiError::bad_request(format_args!("invalid resource version: {why}")))?;
        self.reach(revision).await?;
        // Before resourceVersionMatch existed, a version with a limit meant exactly that version.
        let implied = options.version_match == VersionMatch::Unset && options.limit.is_some();
        if revision > 0 && (implied || options.version_match == VersionMatch::Exact) {
            return objects.list_at(&query, revision).await.map_err(|error| self.store_error(error, ""));
        }
        Ok(objects.list(&query))
    }
}
