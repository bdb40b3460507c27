package document

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"sync"

	"github.com/klippa-app/go-pdfium"
	pdfiumerrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

const (
	maxPages         = 10_000
	maxPDFCharacters = 32 << 20
	maxLines         = 1_000_000
	// sandboxBytes is the memory in which PDFium reads one document.
	sandboxBytes = 512 << 20
	maxSandboxes = 4
)

// sandboxes compiles PDFium from WebAssembly when the first PDF is read. Each document gets a new instance,
// which sees no files, clock or entropy, and whose memory is let go afterwards.
var sandboxes = sync.OnceValues(func() (pdfium.Pool, error) {
	const wasmPageBytes = 64 << 10
	return webassembly.Init(webassembly.Config{
		Context:  experimental.WithCompilationWorkers(context.Background(), runtime.GOMAXPROCS(0)),
		MaxTotal: maxSandboxes,
		FSConfig: wazero.NewFSConfig(),
		RuntimeConfig: wazero.NewRuntimeConfig().WithMemoryLimitPages(sandboxBytes / wasmPageBytes).
			WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling),
		Stdout: io.Discard, Stderr: io.Discard, RandomSource: fixedEntropy{},
	})
})

type fixedEntropy struct{}

func (fixedEntropy) Read(p []byte) (int, error) { return rand.NewChaCha8([32]byte{}).Read(p) }

func readPDF(data []byte) (string, error) {
	pages, err := pagesOf(data)
	if err != nil {
		return "", err
	}
	if text := textOfPages(pages); text != "" {
		return text, nil
	}
	return "", errNoText
}

func textOfPages(pages [][]line) string {
	body := bodyStyleOf(pages)
	dropRunningLines(pages, body)
	dropContentsNumbers(pages)
	return joinLines(pages, body)
}

func pagesOf(data []byte) ([][]line, error) {
	pool, err := sandboxes()
	var sandbox pdfium.Pdfium
	if err == nil {
		sandbox, err = pool.GetInstanceWithContext(context.Background())
	}
	if err != nil {
		return nil, fmt.Errorf("the PDF reader cannot start: %w", err)
	}
	defer sandbox.Close()
	opened, err := sandbox.OpenDocument(&requests.OpenDocument{File: &data})
	if errors.Is(err, pdfiumerrors.ErrPassword) || errors.Is(err, pdfiumerrors.ErrSecurity) {
		return nil, errEncrypted
	}
	errDamaged := damaged("it is a damaged PDF file")
	if err != nil {
		return nil, errDamaged
	}
	count, err := sandbox.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: opened.Document})
	if err != nil || count.PageCount < 1 {
		return nil, errDamaged
	}
	if count.PageCount > maxPages {
		return nil, tooLarge("it has more than %d pages", maxPages)
	}
	pages, reader, lines := make([][]line, count.PageCount), pageReader{sandbox: sandbox}, 0
	for i := range pages {
		pages[i], err = reader.read(requests.Page{ByIndex: &requests.PageByIndex{Document: opened.Document, Index: i}})
		if err != nil {
			return nil, damaged("its page %d is damaged, or needs more than %d MiB of memory", i+1, sandboxBytes>>20)
		}
		if lines += len(pages[i]); reader.characters > maxPDFCharacters || lines > maxLines {
			return nil, tooLarge("it has more than %d characters or %d lines", maxPDFCharacters, maxLines)
		}
	}
	if reader.unmapped*2 > reader.characters {
		return nil, &Unreadable{"its fonts do not say which characters they show", "Export it again, or add a text layer with an OCR program."}
	}
	return pages, nil
}
