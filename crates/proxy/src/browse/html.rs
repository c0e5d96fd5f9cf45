//! Rewriting the links of a page. All else in it stays byte for byte.

use std::io::Read;
use std::ops::Range;

use bytes::Bytes;
use flate2::read::{DeflateDecoder, GzDecoder};
use futures_util::{StreamExt, stream};
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE};
use http::{Response, StatusCode};

use super::links::Links;
use crate::Chunks;
use crate::relay::read_past;

/// A longer page is passed on unchanged.
const MAX_PAGE_BYTES: usize = 4 << 20;
/// So is one that would grow past this. Each link gains the prefix, whose length the client chooses.
const MAX_REWRITTEN_BYTES: usize = 4 * MAX_PAGE_BYTES;
/// Each attribute that holds a URL, with the elements in which it does.
const URL_ATTRIBUTES: [(&str, &str); 15] = [
    ("action", "form"),
    ("background", "body"),
    ("cite", "blockquote del ins q"),
    ("classid", "object"),
    ("codebase", "applet object"),
    ("data", "object"),
    ("formaction", "button input"),
    ("href", "a area base link"),
    ("icon", "command"),
    ("longdesc", "frame iframe img"),
    ("manifest", "html"),
    ("poster", "video"),
    ("profile", "head"),
    ("src", "audio embed frame iframe img input script source video"),
    ("usemap", "img input object"),
];
/// These hold text, however much it looks like tags.
const RAW_TEXT: &str = "iframe noembed noframes noscript script style textarea title xmp";

/// Leaves any response but a whole HTML page as it is.
pub(super) async fn rewrite_page(response: Response<Chunks>, links: &Links<'_>) -> Response<Chunks> {
    let (mut head, mut body) = response.into_parts();
    let header = |name| head.headers.get(name).and_then(|it| it.to_str().ok()).unwrap_or_default();
    let (is_html, encoding) = (
        header(CONTENT_TYPE).split(';').next().map(str::trim) == Some("text/html"),
        header(CONTENT_ENCODING).to_owned(),
    );
    if !is_html || matches!(head.status, StatusCode::PARTIAL_CONTENT | StatusCode::NOT_MODIFIED) {
        return Response::from_parts(head, body);
    }
    let (start, failure) = read_past(&mut body, MAX_PAGE_BYTES).await;
    let is_whole = failure.is_none() && start.len() <= MAX_PAGE_BYTES;
    let Some(page) = is_whole.then(|| rewrite(&decoded(&start, &encoding)?, links)).flatten() else {
        let read = stream::iter([Ok(start.into())].into_iter().chain(failure.map(Err)));
        return Response::from_parts(head, if is_whole { read.boxed() } else { read.chain(body).boxed() });
    };
    head.headers.remove(CONTENT_ENCODING);
    head.headers.insert(CONTENT_LENGTH, page.len().into());
    Response::from_parts(head, stream::iter([Ok(Bytes::from(page))]).boxed())
}

fn decoded(bytes: &[u8], encoding: &str) -> Option<Vec<u8>> {
    let reader: Box<dyn Read> = match encoding {
        "" => Box::new(bytes),
        "gzip" => Box::new(GzDecoder::new(bytes)),
        "deflate" => Box::new(DeflateDecoder::new(bytes)),
        _ => return None,
    };
    let mut page = Vec::new();
    (reader.take(MAX_PAGE_BYTES as u64 + 1).read_to_end(&mut page).ok()? <= MAX_PAGE_BYTES).then_some(page)
}

fn rewrite(page: &[u8], links: &Links) -> Option<Vec<u8>> {
    let (mut out, mut copied, mut scanner) = (Vec::with_capacity(page.len()), 0, Scanner { page, at: 0 });
    let is_among = |name: &[u8], names: &str| names.split(' ').any(|it| name.eq_ignore_ascii_case(it.as_bytes()));
    while let Some(element) = scanner.next_tag() {
        while let Some((name, value)) = scanner.next_attribute() {
            if URL_ATTRIBUTES.iter().any(|(attribute, elements)| {
                name.eq_ignore_ascii_case(attribute.as_bytes()) && is_among(element, elements)
            }) && let Some(url) = str::from_utf8(&page[value.clone()]).ok().and_then(|url| links.rewrite(url))
            {
                out.extend([&page[copied..value.start], url.as_bytes()].concat());
                copied = value.end;
                if out.len() > MAX_REWRITTEN_BYTES {
                    return None;
                }
            }
        }
        if is_among(element, RAW_TEXT) {
            scanner.skip_past(&[b"</", element].concat());
        }
    }
    out.extend(&page[copied..]);
    Some(out)
}

/// `at` never passes the end of the page.
struct Scanner<'a> {
    page: &'a [u8],
    at: usize,
}

impl<'a> Scanner<'a> {
    /// The name of the next start tag.
    fn next_tag(&mut self) -> Option<&'a [u8]> {
        loop {
            self.skip_past(b"<");
            match self.page[self.at..] {
                [] => return None,
                [b'!', b'-', b'-', ..] => self.skip_past(b"-->"),
                [first, ..] if first.is_ascii_alphabetic() => return Some(&self.page[self.until(b"/> \t\r\n")]),
                _ => {}
            }
        }
    }

    /// Its name, and where its value is.
    fn next_attribute(&mut self) -> Option<(&'a [u8], Range<usize>)> {
        self.take_while(|byte| byte.is_ascii_whitespace() || byte == b'/');
        self.page.get(self.at).filter(|byte| **byte != b'>')?;
        let name = &self.page[self.until(b"=/> \t\r\n")];
        self.take_while(|byte| byte.is_ascii_whitespace());
        if !self.eat(b'=') {
            return Some((name, self.at..self.at));
        }
        self.take_while(|byte| byte.is_ascii_whitespace());
        let Some(quote) = [b'"', b'\''].into_iter().find(|quote| self.eat(*quote)) else {
            return Some((name, self.until(b"> \t\r\n")));
        };
        let value = self.until(&[quote]);
        self.eat(quote);
        Some((name, value))
    }

    fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.page.get(self.at) == Some(&byte);
        self.at += usize::from(is_next);
        is_next
    }

    fn until(&mut self, ends: &[u8]) -> Range<usize> {
        self.take_while(|byte| !ends.contains(&byte))
    }

    fn take_while(&mut self, holds: impl Fn(u8) -> bool) -> Range<usize> {
        let start = self.at;
        self.at += self.page[start..].iter().take_while(|byte| holds(**byte)).count();
        start..self.at
    }

    fn skip_past(&mut self, mark: &[u8]) {
        let found = self.page[self.at..].windows(mark.len()).position(|it| it.eq_ignore_ascii_case(mark));
        self.at = found.map_or(self.page.len(), |offset| self.at + offset + mark.len());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `^` marks where the prefix must appear.
    #[test]
    fn only_links_to_the_back_end_change() {
        let links = Links { prefix: "/proxy", hosts: ["api.example", "192.0.2.1:80"] };
        for marked in [
            r#"<A class="a>b" hidden HREF = ^/x>/y</a><img src='^/i.png'/><form action="^/?q=1">"#,
            r#"<a href="near"><a href="//other.example/x"><div href="/x"><a title="/x" href="/proxy/x">"#,
            r#"<script src="^/s.js">"<a href=/x>"</SCRIPT><!-- <a href=/x> --><link href=^/c>"#,
            "1 < 2 <a = ==\u{c}/ href=\"^/cut",
        ] {
            let page = marked.replace('^', "");
            assert_eq!(
                str::from_utf8(&rewrite(page.as_bytes(), &links).unwrap()).unwrap(),
                marked.replace('^', "/proxy")
            );
            (0..page.len()).for_each(|end| assert!(rewrite(&page.as_bytes()[..end], &links).unwrap().len() >= end));
        }
    }

    #[test]
    fn a_long_prefix_cannot_make_a_small_page_huge() {
        let links = Links { prefix: &"/0".repeat(1 << 15), hosts: ["", ""] };
        let grown = |count| rewrite("<a href=/>".repeat(count).as_bytes(), &links).map(|page| page.len());
        assert_eq!([grown(1), grown(1000)], [Some(10 + (1 << 16)), None]);
    }
}
