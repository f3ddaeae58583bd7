// CLI11 includes <iostream>, which sets up std::cout and the locales at every start. Nothing here uses those streams,
// so the linker's --wrap puts these in the way of std::ios_base::Init. It wraps the streams too, with nothing: code
// that names one fails to link.

void __wrap__ZNSt8ios_base4InitC1Ev(void* self) {
    (void)self;
}

void __wrap__ZNSt8ios_base4InitD1Ev(void* self) {
    (void)self;
}
