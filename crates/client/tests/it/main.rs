//! The calls that the server makes with this client are tested through the server.

use std::sync::Arc;
use std::time::Duration;

use pintle_api::View;
use pintle_api::core_v1::Service;
use pintle_api::discovery_v1::EndpointSlice;
use pintle_client::{Client, Config, Kubeconfig, Services, Trust, full, key_pair, resolve_service};
use pintle_value::Value;
use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair};
use rustls::sign::CertifiedKey;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

fn yaml(text: &str) -> Value {
    pintle_codec::yaml::parse(text.as_bytes()).unwrap().value
}

struct OneService(Service, bool);

impl Services for OneService {
    fn service(&self, _: &str, _: &str) -> Option<Service> {
        Some(self.0.clone())
    }

    fn endpoint_slices(&self, _: &str, _: &str) -> Vec<EndpointSlice> {
        let endpoints = "[{addresses: [192.0.2.1], conditions: {ready: false}}, {addresses: ['2001:db8::2']}]";
        vec![View::from_tree(yaml(&format!(
            "{{ports: [{{name: a, port: 1}}, {{name: b, port: 2}}], endpoints: {endpoints}}}"
        )))]
    }

    fn routes_to_endpoints(&self) -> bool {
        self.1
    }
}

#[test]
fn a_service_resolves_as_upstream_resolves_it() {
    for (spec, to_endpoints, expected) in [
        ("clusterIP: 10.0.0.9, ports: [{port: 443}]", false, "10.0.0.9:443"),
        ("clusterIP: 10.0.0.9, ports: [{port: 80}]", false, r#"no service port 443 found for service "s""#),
        ("clusterIP: None", false, r#"cannot route to service with ClusterIP "None""#),
        ("type: ExternalName, externalName: a.example", false, "a.example:443"),
        ("type: ExternalName", true, r#"unsupported service type "ExternalName""#),
        ("clusterIP: None, ports: [{name: b, port: 443}]", true, "[2001:db8::2]:2"),
        ("ports: [{name: c, port: 443}]", true, r#"no endpoints available for service "s""#),
    ] {
        let services = OneService(View::from_tree(yaml(&format!("spec: {{{spec}}}"))), to_endpoints);
        assert_eq!(resolve_service(&services, "ns", "s", 443).unwrap_or_else(|error| error.to_string()), expected);
    }
}

#[test]
fn a_kubeconfig_that_cannot_be_honoured_is_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (cluster, user, expected) in [
        ("server: ''", "", "no cluster whose server is"),
        ("server: 'https://a.example'", "exec: {command: x}", "exec is not implemented"),
        ("server: 'https://a.example', certificate-authority: absent.crt", "", "absent.crt\": no such file"),
        ("server: 'https://a.example', certificate-authority-data: AAAA", "", "unable to parse bytes as PEM"),
        ("server: 'https://a.example'", "client-key-data: AAAA", "must be given together"),
        ("server: 'https://a.example'", r#"token: "a\nb""#, "control characters"),
    ] {
        std::fs::write(&file, format!("clusters: [{{cluster: {{{cluster}}}}}]\nusers: [{{user: {{{user}}}}}]"))
            .unwrap();
        let message = Kubeconfig::load(file.path()).and_then(|it| it.current()).err().unwrap().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

/// A certificate that is its own authority and expires in `year`, as a bundle and with its key.
fn self_signed(host: &str, year: i32) -> (Trust, CertifiedKey) {
    let (key, mut params) = (KeyPair::generate().unwrap(), CertificateParams::new([host.to_owned()]).unwrap());
    (params.is_ca, params.not_after) = (IsCa::Ca(BasicConstraints::Unconstrained), rcgen::date_time_ymd(year, 1, 1));
    let pem = params.self_signed(&key).unwrap().pem();
    let pair = key_pair(pem.as_bytes(), key.serialize_pem().as_bytes()).unwrap();
    (Trust::of_bundle(pem.as_bytes()).unwrap(), Arc::unwrap_or_clone(pair))
}

/// Gets five bytes from a server that shows `pair`.
async fn get(trust: Trust, pair: CertifiedKey, limit: usize) -> String {
    let pair = rustls::sign::SingleCertAndKey::from(pair);
    let tls = rustls::ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_cert_resolver(Arc::new(pair));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}/", listener.local_addr().unwrap());
    tokio::spawn(async move {
        let mut stream = tokio_rustls::TlsAcceptor::from(Arc::new(tls)).accept(listener.accept().await?.0).await?;
        stream.read_u8().await?;
        stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 5\r\n\r\nhello").await?;
        stream.read_to_end(&mut Vec::new()).await
    });
    let client = Client::new(&Config { trust, ..Config::default() }).unwrap();
    let answer = client.get(&url, Duration::from_secs(60), limit).await;
    answer.map_or_else(|error| error.to_string(), |body| String::from_utf8_lossy(&body).into())
}

#[tokio::test]
async fn a_certificate_in_the_bundle_needs_no_chain_but_its_name_and_dates() {
    for (host, year, limit, expected) in [
        ("127.0.0.1", 3000, 5, "hello"),
        ("127.0.0.1", 3000, 4, "the response is longer than 4 bytes"),
        ("127.0.0.1", 2000, 5, "certificate has expired or is not yet valid"),
        ("a.example", 3000, 5, "certificate is valid for a.example, not 127.0.0.1"),
    ] {
        let (trust, pair) = self_signed(host, year);
        let answer = get(trust, pair, limit).await;
        assert!(answer.ends_with(expected), "{answer}");
    }
}

#[tokio::test]
async fn a_trusted_certificate_is_no_use_without_its_key() {
    let ((trust, pair), (_, other)) = (self_signed("127.0.0.1", 3000), self_signed("127.0.0.1", 3000));
    let answer = get(trust, CertifiedKey::new(pair.cert, other.key), 5).await;
    assert!(answer.contains("failed to verify certificate"), "{answer}");
}

#[tokio::test]
async fn a_server_that_is_not_verified_may_have_a_version_1_certificate() {
    const VERSION_3: [u8; 5] = [0xa0, 3, 2, 1, 2];
    let (trust, mut pair) = self_signed("127.0.0.1", 3000);
    let mut der = pair.cert[0].to_vec();
    let at = der.windows(VERSION_3.len()).position(|bytes| bytes == VERSION_3).unwrap();
    der[at + VERSION_3.len() - 1] = 0;
    pair.cert[0] = der.into();
    assert_eq!(get(Trust::Anyone, pair.clone(), 5).await, "hello");
    let answer = get(trust, pair, 5).await;
    assert!(answer.ends_with("x509: UnsupportedCertVersion"), "{answer}");
}

#[tokio::test]
async fn only_a_successful_upgrade_yields_the_connection() {
    for (head, upgrades) in
        [("101 Switching Protocols\r\nupgrade: SPDY/3.1", true), ("403 No\r\ncontent-length: 1", false)]
    {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let request = http::Request::get(format!("http://{}/", listener.local_addr().unwrap()));
        let request = request.header("connection", "upgrade").header("upgrade", "SPDY/3.1").body(full("")).unwrap();
        tokio::spawn(async move {
            let (mut socket, _) = listener.accept().await?;
            socket.read_u8().await?;
            socket.write_all(format!("HTTP/1.1 {head}\r\n\r\n!").as_bytes()).await?;
            socket.read_to_end(&mut Vec::new()).await
        });
        let response = Client::new(&Config::default()).unwrap().send(request).await.unwrap();
        let tunnel = hyper::upgrade::on(response).await;
        assert_eq!(tunnel.is_ok(), upgrades);
        if let Ok(tunnel) = tunnel {
            assert_eq!(hyper_util::rt::TokioIo::new(tunnel).read_u8().await.unwrap(), b'!');
        }
    }
}
