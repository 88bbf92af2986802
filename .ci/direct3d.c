// direct3d fxc|dxc [--debug] [--disassemble] FILE...
//
// Compiles HLSL files with the arguments that wgpu gives Microsoft's compilers, and prints a line for each: `ok` or
// `FAILED`, the seconds that it took, and its name. `--debug` adds the arguments of wgpu's debug builds, and
// `--disassemble` writes FILE.asm. A file's first line is `// PROFILE ENTRY_POINT`.
//
// A Windows program, for MinGW and Wine. It loads the DLLs that lie beside it.

#define COBJMACROS
#include <windows.h>

#include <d3dcompiler.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A compiler that has used this much processor time on one file is taken to hang.
#define MAX_SECONDS 60

// Bits of a compiled shader's feature flags, its part `SFI0`.
#define NEEDS_DOUBLES 0x1
#define NEEDS_INT64 0x8000

// MinGW has no dxcapi.h, so these are the parts of DXC's interfaces that are called. Its blobs have ID3DBlob's layout.
typedef struct {
    const void *bytes;
    SIZE_T size;
    UINT encoding;
} DxcBuffer;

typedef struct DxcResult {
    struct {
        void *query_interface, *add_ref;
        ULONG (*release)(struct DxcResult *);
        HRESULT (*get_status)(struct DxcResult *, HRESULT *);
        HRESULT (*get_result)(struct DxcResult *, ID3DBlob **);
        HRESULT (*get_errors)(struct DxcResult *, ID3DBlob **);
    } *methods;
} DxcResult;

typedef struct DxcCompiler {
    struct {
        void *query_interface, *add_ref, *release;
        HRESULT (*compile)(struct DxcCompiler *, DxcBuffer *, LPCWSTR *, UINT32, void *, REFIID, DxcResult **);
        HRESULT (*disassemble)(struct DxcCompiler *, DxcBuffer *, REFIID, DxcResult **);
    } *methods;
} DxcCompiler;

static const GUID CLSID_COMPILER = {0x73e22d93, 0xe6ce, 0x47f3, {0xb5, 0xbf, 0xf0, 0x66, 0x4f, 0x39, 0xc1, 0xb0}};
static const GUID IID_COMPILER_3 = {0x228b4687, 0x5a6a, 0x4730, {0x90, 0x0c, 0x97, 0x02, 0xb2, 0x20, 0x3f, 0x54}};
static const GUID IID_RESULT = {0x58346cda, 0xdde7, 0x4497, {0x94, 0x61, 0x6f, 0x87, 0xaf, 0x5e, 0x06, 0x59}};

typedef struct {
    const char *path;
    char *text;
    char profile[16], entry_point[256];
} Source;

// A failed compilation has no code.
typedef struct {
    ID3DBlob *code, *errors, *assembly;
} Output;

static bool debug, disassemble;

// For the watchdog's thread.
static const char *volatile current_path;
static volatile double current_start;

static void die(const char *what, const char *name) {
    printf("FAILED to %s %s\n", what, name);
    exit(1);
}

static double processor_seconds(void) {
    FILETIME created, exited, kernel, user;
    GetProcessTimes(GetCurrentProcess(), &created, &exited, &kernel, &user);
    return ((uint64_t)user.dwHighDateTime << 32 | user.dwLowDateTime) * 1e-7;
}

static DWORD WINAPI watchdog(void *unused) {
    (void)unused;
    while (processor_seconds() - current_start < MAX_SECONDS) Sleep(1000);
    printf("FAILED %d.00 %s\n    The compiler did not finish.\n", MAX_SECONDS, current_path);
    return TerminateProcess(GetCurrentProcess(), 1);
}

static void *import(const char *library, const char *name) {
    HMODULE module = LoadLibraryA(library);
    void *function = module ? (void *)GetProcAddress(module, name) : NULL;
    if (!function) die("load", library);
    return function;
}

static Source read_source(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file || fseek(file, 0, SEEK_END)) die("open", path);
    size_t size = ftell(file);
    rewind(file);
    Source source = {.path = path, .text = calloc(size + 1, 1)};
    if (!source.text || fread(source.text, 1, size, file) != size) die("read", path);
    fclose(file);
    if (sscanf(source.text, "// %15s %255s", source.profile, source.entry_point) != 2) die("find a profile in", path);
    return source;
}

static Output run_fxc(const Source *source) {
    pD3DCompile compile = import("d3dcompiler_47.dll", "D3DCompile");
    pD3DDisassemble to_text = import("d3dcompiler_47.dll", "D3DDisassemble");
    UINT flags = D3DCOMPILE_ENABLE_STRICTNESS | (debug ? D3DCOMPILE_DEBUG | D3DCOMPILE_SKIP_OPTIMIZATION : 0);
    Output output = {0};
    compile(source->text, strlen(source->text), "shader", NULL, NULL, source->entry_point, source->profile, flags, 0,
            &output.code, &output.errors);
    if (output.code && disassemble) {
        to_text(ID3D10Blob_GetBufferPointer(output.code), ID3D10Blob_GetBufferSize(output.code), 0, NULL,
                &output.assembly);
    }
    return output;
}

static Output run_dxc(const Source *source) {
    static DxcCompiler *compiler;
    HRESULT (*create)(REFCLSID, REFIID, DxcCompiler **) = import("dxcompiler.dll", "DxcCreateInstance");
    if (!compiler && FAILED(create(&CLSID_COMPILER, &IID_COMPILER_3, &compiler))) die("start", "DXC");

    wchar_t profile[16], entry_point[256];
    mbstowcs(profile, source->profile, 16);
    mbstowcs(entry_point, source->entry_point, 256);
    LPCWSTR arguments[] = {L"./shader", L"-E", entry_point, L"-T", profile, L"-HV", L"2018", L"-no-warnings", L"-Ges",
                           L"-enable-16bit-types", L"-Zi", L"-Od"};
    UINT32 count = ARRAYSIZE(arguments) - (debug ? 0 : 2);
    DxcBuffer text = {source->text, strlen(source->text), CP_UTF8};
    DxcResult *result;
    if (FAILED(compiler->methods->compile(compiler, &text, arguments, count, NULL, &IID_RESULT, &result))) {
        die("call DXC on", source->path);
    }
    Output output = {0};
    HRESULT status;
    result->methods->get_status(result, &status);
    result->methods->get_errors(result, &output.errors);
    if (SUCCEEDED(status)) result->methods->get_result(result, &output.code);
    result->methods->release(result);

    if (output.code && disassemble) {
        DxcBuffer code = {ID3D10Blob_GetBufferPointer(output.code), ID3D10Blob_GetBufferSize(output.code), 0};
        if (FAILED(compiler->methods->disassemble(compiler, &code, &IID_RESULT, &result))) {
            die("disassemble", source->path);
        }
        result->methods->get_result(result, &output.assembly);
        result->methods->release(result);
    }
    return output;
}

// Both compilers write one container format. Its eighth word counts the parts, and their offsets follow.
static uint32_t feature_flags(ID3DBlob *code) {
    const uint32_t *words = ID3D10Blob_GetBufferPointer(code);
    for (uint32_t index = 0; index < words[7]; index++) {
        const uint32_t *part = words + words[8 + index] / 4;
        if (!memcmp(part, "SFI0", 4)) return part[2];
    }
    return 0;
}

// A literal with no suffix can give a shader a type that its source never names, and that the device may lack.
static const char *needless_feature(const Source *source, ID3DBlob *code) {
    uint32_t flags = feature_flags(code);
    if (flags & NEEDS_DOUBLES) return "doubles";
    if (flags & NEEDS_INT64 && !strstr(source->text, "int64_t")) return "64-bit integers";
    return NULL;
}

static void write_assembly(const char *path, ID3DBlob *assembly) {
    char name[1024];
    snprintf(name, sizeof name, "%s.asm", path);
    FILE *file = fopen(name, "wb");
    if (!file) die("create", name);
    fprintf(file, "%.*s", (int)ID3D10Blob_GetBufferSize(assembly), (char *)ID3D10Blob_GetBufferPointer(assembly));
    fclose(file);
}

static bool check(const char *path, Output (*run)(const Source *)) {
    Source source = read_source(path);
    current_path = path;
    current_start = processor_seconds();
    Output output = run(&source);
    const char *needless = output.code ? needless_feature(&source, output.code) : NULL;
    bool ok = output.code && !needless;
    printf("%s %.2f %s\n", ok ? "ok" : "FAILED", processor_seconds() - current_start, path);
    if (needless) printf("    The compiled shader needs %s.\n", needless);
    if (!output.code && output.errors) {
        printf("%.*s\n", (int)ID3D10Blob_GetBufferSize(output.errors), (char *)ID3D10Blob_GetBufferPointer(output.errors));
    }
    if (output.assembly) write_assembly(path, output.assembly);

    ID3DBlob *blobs[] = {output.code, output.errors, output.assembly};
    for (size_t index = 0; index < ARRAYSIZE(blobs); index++) {
        if (blobs[index]) ID3D10Blob_Release(blobs[index]);
    }
    free(source.text);
    return ok;
}

int main(int count, char **arguments) {
    setvbuf(stdout, NULL, _IONBF, 0);
    if (count < 2 || (strcmp(arguments[1], "fxc") && strcmp(arguments[1], "dxc"))) die("choose", "fxc or dxc");
    Output (*run)(const Source *) = strcmp(arguments[1], "fxc") ? run_dxc : run_fxc;
    CreateThread(NULL, 0, watchdog, NULL, 0, NULL);
    bool ok = true;
    for (int index = 2; index < count; index++) {
        if (!strcmp(arguments[index], "--debug")) debug = true;
        else if (!strcmp(arguments[index], "--disassemble")) disassemble = true;
        else ok &= check(arguments[index], run);
    }
    return !ok;
}
