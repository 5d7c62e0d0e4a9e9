SELECT enter_timeline();
