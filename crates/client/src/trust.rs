//! Which servers are believed.

use std::sync::{Arc, LazyLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, RootCertStore, SignatureScheme};
use x509_parser::prelude::{ASN1Time, FromDer, X509Certificate};

use crate::{Error, Result, certificates};

#[derive(Clone, Debug, Default)]
pub enum Trust {
    /// The host's authorities, which are read at the first handshake.
    #[default]
    System,
    Only(Arc<Roots>),
    /// No verification at all.
    Anyone,
}

impl Trust {
    /// The authorities in a PEM bundle. An empty one stands for the host's.
    pub fn of_bundle(pem: &[u8]) -> Result<Trust> {
        if pem.is_empty() {
            return Ok(Trust::System);
        }
        let roots = Roots::new(certificates(pem).unwrap_or_default());
        if roots.anchors.is_empty() {
            return Err(Error::new("unable to load root certificates: unable to parse bytes as PEM block"));
        }
        Ok(Trust::Only(Arc::new(roots)))
    }
}

#[derive(Debug)]
pub struct Roots {
    anchors: RootCertStore,
    certificates: Vec<CertificateDer<'static>>,
}

impl Roots {
    fn new(certificates: Vec<CertificateDer<'static>>) -> Roots {
        let mut anchors = RootCertStore::empty();
        anchors.add_parsable_certificates(certificates.iter().cloned());
        Roots { anchors, certificates }
    }
}

#[derive(Debug)]
pub(crate) struct Verifier {
    pub trust: Trust,
    pub algorithms: WebPkiSupportedAlgorithms,
}

type Verified<T> = Result<T, rustls::Error>;

impl Verifier {
    /// Where any certificate will do, holding its key proves nothing, and the check would refuse X.509 v1.
    fn unless_trusting_anyone(
        &self,
        check: impl FnOnce() -> Verified<HandshakeSignatureValid>,
    ) -> Verified<HandshakeSignatureValid> {
        if matches!(self.trust, Trust::Anyone) { Ok(HandshakeSignatureValid::assertion()) } else { check() }
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Verified<ServerCertVerified> {
        static SYSTEM: LazyLock<Roots> = LazyLock::new(|| Roots::new(rustls_native_certs::load_native_certs().certs));
        let roots = match &self.trust {
            Trust::Anyone => return Ok(ServerCertVerified::assertion()),
            Trust::System => &*SYSTEM,
            Trust::Only(roots) => roots,
        };
        let parsed = ParsedCertificate::try_from(leaf)?;
        // As in Go, a certificate that is itself in the bundle needs no chain. `openssl req -x509` makes such ones.
        if roots.certificates.contains(leaf) {
            check_dates(leaf, now)?;
        } else {
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &roots.anchors,
                intermediates,
                now,
                self.algorithms.all,
            )?;
        }
        verify_server_name(&parsed, name).map(|()| ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Verified<HandshakeSignatureValid> {
        self.unless_trusting_anyone(|| verify_tls12_signature(message, leaf, signature, &self.algorithms))
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Verified<HandshakeSignatureValid> {
        self.unless_trusting_anyone(|| verify_tls13_signature(message, leaf, signature, &self.algorithms))
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn check_dates(certificate: &[u8], now: UnixTime) -> Result<(), CertificateError> {
    let (_, parsed) = X509Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding)?;
    let now = now.as_secs().try_into().ok().and_then(|seconds| ASN1Time::from_timestamp(seconds).ok());
    now.filter(|now| parsed.validity().is_valid_at(*now)).map(drop).ok_or(CertificateError::Expired)
}
