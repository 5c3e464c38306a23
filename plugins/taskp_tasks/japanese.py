"""The Japanese for each English text."""

from __future__ import annotations

JAPANESE = {
    # A new task
    "Created": "作成日",
    "Priority": "優先度",
    "Tags": "タグ",
    "Description": "説明",
    "Prerequisites": "前提条件",
    "Rules": "ルール",
    "Tasks": "タスク",
    "Context": "コンテキスト",
    "Notes": "メモ",
    "New Task": "新しいタスク",
    "First task": "最初のタスク",
    "Files, links and decisions that the work needs": "作業に必要なファイル、リンク、決定事項",
    "What must be in place first": "先に整えておくこと",
    "What the work must respect": "作業で守ること",
    "One checkbox for each subtask": "サブタスクごとにチェックボックスを 1 つ",
    "Edit this file, or replace it with `taskp task new TITLE`.": (
        "このファイルを編集するか、`taskp task new タイトル` で置き換えてください。"
    ),
    # Results
    "Untitled": "無題",
    "No task": "タスクなし",
    "Current task": "現在のタスク",
    "Name": "名前",
    "Progress": "進捗",
    "Archived tasks": "アーカイブ済み",
    "Runs": "実行回数",
    "Last run": "最終実行",
    "none": "なし",
    "never": "未実行",
    "Language: {language}": "言語: {language}",
    "Started: {title}": "開始しました: {title}",
    "Wrote {name}": "{name} を書き込みました",
    "Tasks are set up in {root}": "{root} でタスクを使えます",
    "Archived as {name}": "{name} としてアーカイブしました",
    "Archived the previous task as {name}": "前のタスクを {name} としてアーカイブしました",
    "There is no task to archive.": "アーカイブするタスクがありません。",
    "The archive is empty.": "アーカイブは空です。",
    "Every subtask is done already.": "サブタスクはすべて完了しています。",
    "No subtasks yet. Add some with `taskp task add` or `taskp task split`.": (
        "サブタスクはまだありません。`taskp task add` か `taskp task split` で追加できます。"
    ),
    "Your own status line was kept. Ours is: taskp task status --short": (
        "既存のステータスラインを残しました。こちらのコマンド: taskp task status --short"
    ),
    # For an agent
    "Work with the task in task.md, which outlives the session. Use it to start, resume, "
    "split or archive a task, to see what is left, and whenever a subtask is finished.": (
        "セッションをまたいで残る task.md のタスクを扱います。タスクの開始、再開、分割、"
        "アーカイブ、残りの確認をするとき、サブタスクを終えたときに使います。"
    ),
    "{path} contains the user's current task. It is the truth, and your own todo list is only a "
    "mirror: run `taskp task done N` as you finish each subtask.": (
        "ユーザーの現在のタスクは {path} にあります。このファイルが正で、あなたの ToDo リストは"
        "写しです。サブタスクを終えるたびに `taskp task done N` を実行してください。"
    ),
    # Errors
    "subtasks are left open": "未完了のサブタスクがあります",
    "`taskp task run` continues with them.": "`taskp task run` で続きから実行できます。",
    "there is no active task": "現在のタスクがありません",
    "start one with `taskp task new TITLE`, or see `taskp task list`.": (
        "`taskp task new タイトル` で始めるか、`taskp task list` を確認してください。"
    ),
    'no task is named "{name}"': "「{name}」という名前のタスクはありません",
    "`taskp task list` shows the tasks, and --create makes this one.": (
        "`taskp task list` で一覧を表示できます。--create を付けると作成します。"
    ),
    '"{name}" cannot be the name of a task': "「{name}」はタスクの名前に使えません",
    "use a short word without slashes, such as api-rework.": (
        "api-rework のような、スラッシュのない短い語を使ってください。"
    ),
    'a task named "{name}" exists already': "「{name}」という名前のタスクは既にあります",
    "choose another name, or run `taskp task switch {name}`.": (
        "別の名前にするか、`taskp task switch {name}` を実行してください。"
    ),
    '"{title}" has been archived or retitled since': (
        "「{title}」はその後アーカイブされたか、タイトルが変わりました"
    ),
    "that subtask has been changed or removed since": (
        "そのサブタスクはその後変更されたか、削除されました"
    ),
    "no checkbox has the number {numbers}": "{numbers} 番のチェックボックスはありません",
    "they are numbered from 1 to {count}.": "番号は 1 から {count} までです。",
    "there are none yet; one looks like `- [ ] text`.": (
        "まだ 1 つもありません。`- [ ] 内容` の形で書きます。"
    ),
    "checkboxes added at line {line} would not count as such": (
        "{line} 行目に追加してもチェックボックスになりません"
    ),
    "the description ends inside a code fence or comment": (
        "説明がコードフェンスかコメントの途中で終わっています"
    ),
    "close the code fence or comment that is open there.": (
        "そこで開いたままのコードフェンスかコメントを閉じてください。"
    ),
    "give a list of subtasks, none of them empty": "空でないサブタスクのリストを指定してください",
    "give the number of at least one subtask": "サブタスクの番号を 1 つ以上指定してください",
    "the priority must be high, medium or low": "優先度は high、medium、low のいずれかです",
    "the language must be en or ja": "言語は en か ja です",
    "the count must be from 1 to {most}": "個数は 1 から {most} までです",
    "the model proposed no new subtask": "モデルは新しいサブタスクを提案しませんでした",
    "a task cannot be larger than 5 MB": "タスクの大きさは 5 MB までです",
    "this task is already running": "このタスクは既に実行中です",
    "the run was not logged: {why}": "実行を記録できませんでした: {why}",
    "archiveDir contains a control character": "archiveDir に制御文字が含まれています",
    "{name} is not valid JSON: {reason}": "{name} は正しい JSON ではありません: {reason}",
    "{name} must be a JSON object": "{name} は JSON のオブジェクトでなければなりません",
    "{name} must be a JSON array": "{name} は JSON の配列でなければなりません",
    "fix the file and try again; it was not changed.": (
        "ファイルは変更していません。修正してからやり直してください。"
    ),
    "{path} leads outside the project, to {real}": (
        "{path} はプロジェクトの外({real})を指しています"
    ),
    "{path} leads to {real}, which is not a task's file": (
        "{path} はタスク用ではないファイル({real})を指しています"
    ),
    "use a plain file or folder inside {root}.": (
        "{root} の中にある通常のファイルかフォルダーを使ってください。"
    ),
    "another command has locked {path}": "別のコマンドが {path} をロックしています",
    "wait for it, or stop it.": "終わるのを待つか、終了させてください。",
    "cannot change {name}: {reason}": "{name} を変更できません: {reason}",
    # Help
    "Keep a task and its subtasks in task.md, from one session to the next.": (
        "タスクとサブタスクを task.md に保ち、次のセッションへ引き継ぎます。"
    ),
    "Set up tasks, in DIRECTORY if one is given.": "タスクを使う準備をします。",
    "Archive the active task and start another.": "現在のタスクをアーカイブし、新しく始めます。",
    "Show the active task.": "現在のタスクを表示します。",
    "List the tasks that are not archived.": "アーカイブしていないタスクを一覧します。",
    "Make another task the active one.": "別のタスクに切り替えます。",
    "Show the subtasks with their numbers.": "サブタスクを番号付きで表示します。",
    "Add subtasks, one for each argument.": "引数ごとにサブタスクを追加します。",
    "Tick subtasks by their numbers.": "番号で指定したサブタスクを完了にします。",
    "Move the active task to the archive.": "現在のタスクをアーカイブします。",
    "List archived tasks, the newest first.": "アーカイブ済みのタスクを新しい順に表示します。",
    "Show or set the project's language.": "プロジェクトの言語を表示、設定します。",
    "Have a model add subtasks.": "モデルにサブタスクを追加させます。",
    "Work through the open subtasks.": "未完了のサブタスクを実行します。",
    "Print JSON.": "JSON で出力します。",
    "Add Claude Code's status line and SessionStart hook.": (
        "Claude Code のステータスラインと SessionStart フックを追加します。"
    ),
    "What the task is about.": "タスクの説明。",
    "The default is medium.": "既定は medium です。",
    "Tags, with commas between them.": "カンマ区切りのタグ。",
    "A subtask. May be repeated.": "サブタスク。繰り返し指定できます。",
    "Keep the active task, and add this one under a name.": (
        "現在のタスクを残し、この名前で追加します。"
    ),
    "One line, for a status bar.": "ステータスバー向けの 1 行。",
    "A briefing for an agent; nothing without a task.": (
        "エージェント向けの説明。タスクがなければ何も出力しません。"
    ),
    "Create it if it does not exist.": "なければ作成します。",
    "Clear them instead.": "未完了に戻します。",
    "How many to show.": "表示する件数。",
    "Show the size of each file.": "ファイルの大きさも表示します。",
    "How many to add. The default is 3 to 7.": "追加する個数。既定は 3〜7 個です。",
    "The model, as provider/name.": "モデル(プロバイダー/名前)。",
    "Hand it to your own claude or codex.": "お使いの claude か codex に任せます。",
    "Ask before each tool call that changes something.": "変更を伴うツールの前に確認します。",
    "Approve in advance whatever taskp would ask.": "taskp の確認をすべて事前に承認します。",
    "Give it no tool that edits files.": "ファイルを編集するツールを渡しません。",
    "Lift the sandbox and the path rules.": "サンドボックスとパスの制限を外します。",
    "The same as --yes --no-sandbox.": "--yes --no-sandbox と同じです。",
    "Show the prompt, and run nothing.": "プロンプトの表示だけを行います。",
    "Show the prompt, then run it.": "プロンプトを表示してから実行します。",
    "Show more of what happens.": "経過を詳しく表示します。",
}
