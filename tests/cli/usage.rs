use crate::support::Fixture;

#[test]
fn an_unknown_command_is_a_usage_error() {
    Fixture::new().run("frobnicate").exits(2).says("frobnicate");
}
