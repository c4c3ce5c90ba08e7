/* pillow-heif's libheif is linked to x265, an encoder under the GPL that slrq never uses. This
   takes its place, so that libheif loads. API_GET's name holds the version of x265's interface. */
void *API_GET(int bit_depth) { return 0; }
void x265_cleanup(void) {}
