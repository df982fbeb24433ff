#[test]
fn from_an_integration_test() {
    assert_eq!(engine::landmark(20), 10);
}
