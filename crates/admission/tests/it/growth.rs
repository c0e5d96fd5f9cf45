use pintle_admission::Warnings;
use pintle_auth::User;

use crate::mock::{Mock, options, yaml};

#[tokio::test]
async fn a_token_volume_with_an_overlong_name_is_not_mounted_in_each_container() {
    let mock = Mock::new(&options(&[], &[], None).unwrap(), &[]).await;
    let (user, warnings) = (User::anonymous(), Warnings::default());
    for (length, copies) in [(5, 3), (1000, 1)] {
        let name = format!("kube-api-access-{}", "x".repeat(length));
        let spec = format!("{{volumes: [{{name: {name}}}], containers: [{{name: a}}, {{name: b}}]}}");
        let sent = yaml(&format!("{{kind: Pod, metadata: {{name: a}}, spec: {spec}}}"));
        let mut pod = sent.clone();
        mock.admit(&mock.request(&sent, &user, &warnings), Some(&mut pod)).await.unwrap();
        assert_eq!(pod.to_string().matches(&name).count(), copies);
    }
}
