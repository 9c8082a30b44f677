package manual

import (
	"cmp"
	"strings"
	"sync"
)

// The manual is in English. Each line is one of its words, and then the Vietnamese and
// Portuguese for it, so that the commonest questions can be asked in those.
//
//nolint:misspell // It is not English.
const glossary = `
	account: tài khoản, conta
	add: thêm, adicionar, adiciono
	app: ứng dụng, aplicativo
	approve: phê duyệt, duyệt, aprovar, aprovo, aprovação
	attach: đính kèm, tải lên, anexar, anexo
	back up: sao lưu, backup
	change: đổi, thay đổi, mudar, mudo, trocar, troco
	command: lệnh, comando, comandos
	computer: máy tính, computador
	connect: kết nối, conectar, conecto
	conversation: cuộc trò chuyện, hội thoại, conversa, conversas
	create: tạo, criar, crio
	dark: tối, escuro
	delete: xóa, xoá, excluir, excluo, apagar, apago
	export: xuất, exportar, exporto
	file: tệp, arquivo, arquivos
	forget: quên, esquecer
	import: nhập, importar, importo
	install: cài đặt, cài, instalar, instalo
	invite: mời, convidar, convido
	language: ngôn ngữ, idioma
	lost: mất, perdi
	model: mô hình, modelo, modelos
	notification: thông báo, notificação, notificações
	passkey: khóa truy cập, chave de acesso
	phone: điện thoại, celular
	remember: nhớ, lembrar
	schedule: lịch, agendar, agendo, agendamento
	search: tìm kiếm, tìm, buscar, busco, pesquisar
	sign in: đăng nhập, entrar
	sign out: đăng xuất, sair
	stop: dừng, parar
	voice: giọng nói, voz`

var englishFor = sync.OnceValue(func() map[string]string {
	english := map[string]string{}
	for line := range strings.Lines(strings.TrimSpace(glossary)) {
		word, others, _ := strings.Cut(strings.TrimSpace(line), ": ")
		for other := range strings.SplitSeq(others, ", ") {
			english[other] = word
		}
	}
	return english
})

// inEnglish replaces the glossary's phrases, the longest first.
func inEnglish(question string) string {
	const longest = 3
	var out []string
	for rest := words(question); len(rest) > 0; {
		n := min(longest, len(rest))
		for n > 1 && englishFor()[strings.Join(rest[:n], " ")] == "" {
			n--
		}
		out, rest = append(out, cmp.Or(englishFor()[strings.Join(rest[:n], " ")], rest[0])), rest[n:]
	}
	return strings.Join(out, " ")
}
