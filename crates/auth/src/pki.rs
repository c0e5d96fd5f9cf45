//! Makes the certificates and keys of a new cluster. All keys are ECDSA P-256.

use std::net::IpAddr;
use std::time::{Duration, SystemTime};

use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose, PKCS_ECDSA_P256_SHA256, PublicKeyData, SigningKey,
};
use x509_parser::asn1_rs::Tag;
use x509_parser::prelude::{FromDer, GeneralName, X509Certificate};

use crate::der::{self, element, elements};

pub use rcgen::Error;

const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
/// Certificates start this much early, for clients whose clocks are behind.
const CLOCK_SKEW: Duration = Duration::from_secs(3600);

/// A certificate and its private key, in PEM.
#[derive(Clone)]
pub struct Credential {
    pub certificate: String,
    pub key: String,
}

/// A certificate authority that can sign.
pub struct Authority {
    credential: Credential,
    issuer: Issuer<'static, KeyPair>,
}

impl Authority {
    /// A new self-signed authority that lasts ten years.
    pub fn generate(common_name: &str) -> Result<Self, Error> {
        Self::self_signed(common_name, KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?)
    }

    fn self_signed(common_name: &str, key: KeyPair) -> Result<Self, Error> {
        let mut params = params(common_name, &[], 10 * YEAR)?;
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages.push(KeyUsagePurpose::KeyCertSign);
        let credential = Credential { certificate: params.self_signed(&key)?.pem(), key: key.serialize_pem() };
        Ok(Authority { credential, issuer: Issuer::new(params, key) })
    }

    /// The same name and key for ten more years, if it expires `before` then. What it has signed stays good.
    pub fn renewed_if_expiring(&self, before: SystemTime) -> Result<Option<Self>, Error> {
        let der = pem::parse(&self.credential.certificate).map_err(|_| Error::CouldNotParseCertificate)?;
        match (expiry(der.contents()), host_names(der.contents()).first()) {
            (Some(at), Some(name)) if at < before => {
                Self::self_signed(name, KeyPair::from_pem(&self.credential.key)?).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// Takes up a saved authority again.
    pub fn load(credential: Credential) -> Result<Self, Error> {
        let key = KeyPair::from_pem(&credential.key)?;
        Ok(Authority { issuer: Issuer::from_ca_cert_pem(&credential.certificate, key)?, credential })
    }

    pub fn credential(&self) -> &Credential {
        &self.credential
    }

    /// A serving certificate for DNS names and IP addresses, good for a year.
    pub fn serving(&self, common_name: &str, hosts: &[String]) -> Result<Credential, Error> {
        self.sign(params(common_name, hosts, YEAR)?, ExtendedKeyUsagePurpose::ServerAuth)
    }

    /// A client certificate, good for a year.
    pub fn client(&self, user: &str, groups: &[&str]) -> Result<Credential, Error> {
        let mut credential = self.sign(params(user, &[], YEAR)?, ExtendedKeyUsagePurpose::ClientAuth)?;
        let der = pem::parse(&credential.certificate).ok().and_then(|block| self.with_groups(block.contents(), groups));
        let block = pem::Pem::new("CERTIFICATE", der.ok_or(Error::CouldNotParseCertificate)?);
        credential.certificate = encode_pem(&block);
        Ok(credential)
    }

    fn sign(&self, mut params: CertificateParams, purpose: ExtendedKeyUsagePurpose) -> Result<Credential, Error> {
        let key = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?;
        params.is_ca = IsCa::ExplicitNoCa;
        params.extended_key_usages.push(purpose);
        params.use_authority_key_identifier_extension = true;
        Ok(Credential { certificate: params.signed_by(&key, &self.issuer)?.pem(), key: key.serialize_pem() })
    }

    /// Puts an organization for each group into the subject, and signs again. A name in rcgen holds only one.
    fn with_groups(&self, certificate: &[u8], groups: &[&str]) -> Option<Vec<u8>> {
        const ORGANIZATION_OID: [u8; 5] = [6, 3, 85, 4, 10];
        /// After the version, serial number, algorithm, issuer and validity.
        const SUBJECT: usize = 5;

        let (_, parsed) = X509Certificate::from_der(certificate).ok()?;
        let mut fields = elements(parsed.tbs_certificate.as_ref())?;
        let mut names = Vec::new();
        for group in groups {
            let attribute =
                element(Tag::Sequence, &[&ORGANIZATION_OID, &element(Tag::Utf8String, &[group.as_bytes()])?]);
            names.extend(element(Tag::Set, &[&attribute?])?);
        }
        let subject = element(Tag::Sequence, &[&names, &elements(fields.get(SUBJECT)?)?.concat()])?;
        fields[SUBJECT] = &subject;
        let signed = element(Tag::Sequence, &fields)?;
        der::certificate(&signed, &self.issuer.key().sign(&signed).ok()?)
    }
}

/// A serving certificate followed by the throwaway authority that signed it, which is what clients should trust.
pub fn self_signed_serving(common_name: &str, hosts: &[String]) -> Result<Credential, Error> {
    let authority = Authority::generate(&format!("{common_name}-ca"))?;
    let mut serving = authority.serving(common_name, hosts)?;
    serving.certificate.push_str(&authority.credential.certificate);
    Ok(serving)
}

/// A private key for signing service account tokens and its public key, in PEM.
pub fn service_account_key() -> Result<(String, String), Error> {
    let key = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?;
    Ok((key.serialize_pem(), encode_pem(&pem::Pem::new("PUBLIC KEY", key.subject_public_key_info()))))
}

/// When a certificate in DER expires.
pub fn expiry(certificate: &[u8]) -> Option<SystemTime> {
    Some(X509Certificate::from_der(certificate).ok()?.1.validity().not_after.to_datetime().into())
}

/// The host names that a certificate in DER is for: its common name, and its DNS names.
pub fn host_names(certificate: &[u8]) -> Vec<String> {
    let Ok((_, parsed)) = X509Certificate::from_der(certificate) else { return Vec::new() };
    let common = parsed.subject().iter_common_name().filter_map(|name| name.as_str().ok());
    let alternative =
        parsed.subject_alternative_name().ok().flatten().into_iter().flat_map(|it| &it.value.general_names);
    let alternative =
        alternative.filter_map(|name| if let GeneralName::DNSName(name) = name { Some(*name) } else { None });
    common.chain(alternative).filter(|name| name.parse::<IpAddr>().is_err()).map(str::to_owned).collect()
}

fn params(common_name: &str, hosts: &[String], lifetime: Duration) -> Result<CertificateParams, Error> {
    let now = SystemTime::now();
    let mut params = CertificateParams::new(hosts)?;
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, common_name);
    params.not_before = (now - CLOCK_SKEW).into();
    params.not_after = (now + lifetime).into();
    params.key_usages.push(KeyUsagePurpose::DigitalSignature);
    Ok(params)
}

/// With the line endings that Go writes.
pub fn encode_pem(block: &pem::Pem) -> String {
    pem::encode_config(block, pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF))
}
