use proc_macro::TokenStream;

#[proc_macro]
pub fn rounds(_: TokenStream) -> TokenStream {
    "3_000_000".parse().unwrap()
}
